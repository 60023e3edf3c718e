#pragma once

#include <chrono>
#include <cstddef>
#include <cstdint>
#include <functional>
#include <string>
#include <string_view>
#include <vector>

namespace dc {

enum class LogLevel : std::uint8_t { Trace, Debug, Info, Warning, Error, Off };

/// How a `Runtime` behaves. An environment variable that is set and not empty overrides its member.
struct Options {
  /// What `Runtime::device()` returns, such as "cpu" or "cuda:1". Empty for the best device. DOTCOMPUTE_DEVICE.
  std::string device{};
  /// Folders searched for back ends before the library's own. DOTCOMPUTE_PLUGIN_PATH, separated by colons, comes first.
  std::vector<std::string> plugin_paths{};
  /// Restricts the devices of each back end that has any of these targets to them; using a device that can run none is
  /// an error. A name also matches the targets that end in "-<name>", so "scalar" picks the CPU's scalar builds.
  /// DOTCOMPUTE_TARGETS, separated by commas.
  std::vector<std::string> targets{};
  /// The path of dotcompute-compiler. Empty for the one installed with the library. DOTCOMPUTE_COMPILER.
  std::string compiler{};
  /// A compile that takes longer is stopped. Zero for no limit. DOTCOMPUTE_COMPILE_TIMEOUT_MS.
  std::chrono::milliseconds compile_timeout = std::chrono::minutes{5};
  /// The least severe message written to standard error. DOTCOMPUTE_LOG_LEVEL.
  LogLevel log_level = LogLevel::Off;
  /// Runs kernels in checked mode, which is slow and needs the compiler. A wait then throws `CheckError` for an index
  /// out of bounds, and on the CPU for a race or a misused barrier. DOTCOMPUTE_CHECK, 1 or 0.
  bool check = false;
  /// Gets the text of each `printf` of a kernel. Empty for standard output. It is called by one thread at a time, from
  /// inside the library, into which it must not call back.
  std::function<void(std::string_view)> print{};
  /// Bytes for the `printf` calls of one launch, up to 1 GiB. A call takes 8, and 8 for each argument, and the length
  /// of its strings. DOTCOMPUTE_PRINT_CAPACITY.
  std::size_t print_capacity = std::size_t{4} << 20;
  /// False ignores every DOTCOMPUTE_* variable.
  bool use_environment = true;
};

}  // namespace dc
