/// The subcommands. Each prints its result, and throws `UsageError` or any other exception when it fails.
#pragma once

#include <dotcompute/compile_options.hpp>

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

namespace dc::cli {

void list_devices(bool json);

void show_cache(bool json);
void clear_cache(bool json);

/// `spec` names one device; empty for all.
void run_selftest(const std::string& spec);

enum class Emit : std::uint8_t { Bundle, Header, Ir, Asm, Ptx, Msl, Opencl, Signature, Explanation };

struct CompileCommand {
  CompileOptions options;  ///< Its `name` is the file's path.
  Emit emit = Emit::Bundle;
  std::optional<std::string> handle_namespace;
  std::optional<std::string> output;
};

void compile(const CompileCommand& command);

struct RunCommand {
  CompileOptions options;  ///< Its `name` is the file's path.
  std::string kernel;
  std::string device;
  std::string grid;
  std::optional<std::string> group;
  int repeat = 0;
  bool check = false;
  bool json = false;
  std::vector<std::string> saves;
  std::vector<std::string> values;
};

void run(const RunCommand& command);

struct ProfileCommand {
  std::vector<std::string> program;  ///< And its arguments.
  std::optional<std::string> output;
  std::optional<std::string> trace;
  std::size_t trace_capacity = 0;  ///< 0 for the library's usual one.
  bool json = false;
};

void profile(const ProfileCommand& command);

}  // namespace dc::cli
