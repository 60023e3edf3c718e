#pragma once

#include <cstdint>
#include <string_view>

namespace dc {

enum class LogLevel : std::uint8_t { Trace, Debug, Info, Warning, Error, Off };

enum class LogComponent : std::uint8_t { Plugin, Device, Memory, Transfer, Kernel, Compiler, Cache, Recovery };

constexpr std::string_view to_string(LogLevel level) {
  constexpr std::string_view kNames[] = {"trace", "debug", "info", "warning", "error", "off"};
  return kNames[static_cast<int>(level)];
}

constexpr std::string_view to_string(LogComponent component) {
  constexpr std::string_view kNames[] = {"plugin", "device",   "memory", "transfer",
                                         "kernel", "compiler", "cache",  "recovery"};
  return kNames[static_cast<int>(component)];
}

struct LogRecord {
  LogLevel level;
  LogComponent component;
  std::string_view message;  ///< Lasts for the call.
};

}  // namespace dc
