#include "runtime/environment.hpp"

#include <dotcompute/error.hpp>

#include <algorithm>
#include <charconv>
#include <cstdlib>
#include <string_view>

#include "runtime/text.hpp"

namespace dc::detail {
namespace {

/// Some of these name code to run, so a program with raised privileges sees none.
std::string_view variable(const char* name) {
  const char* value = secure_getenv(name);
  return value != nullptr ? value : "";
}

std::vector<std::string> split(std::string_view list, char separator) {
  std::vector<std::string> parts;
  while (!list.empty()) {
    std::string_view part = list.substr(0, list.find(separator));
    list.remove_prefix(std::min(part.size() + 1, list.size()));
    while (part.starts_with(' ')) part.remove_prefix(1);
    while (part.ends_with(' ')) part.remove_suffix(1);
    if (!part.empty()) parts.emplace_back(part);
  }
  return parts;
}

LogLevel parse_level(std::string_view value) {
  constexpr std::string_view kNames[] = {"trace", "debug", "info", "warning", "error", "off"};
  std::string name{value};
  for (char& letter : name) letter = letter >= 'A' && letter <= 'Z' ? letter - 'A' + 'a' : letter;
  const auto* found = std::ranges::find(kNames, name == "warn" ? "warning" : name);
  if (found == std::end(kNames)) {
    throw ArgumentError{text("DOTCOMPUTE_LOG_LEVEL is '", value, "'; it must be one of ", listed(kNames))};
  }
  return static_cast<LogLevel>(found - kNames);
}

std::uint32_t parse_count(std::string_view name, std::string_view value, std::string_view unit) {
  std::uint32_t count = 0;
  const auto [end, error] = std::from_chars(value.begin(), value.end(), count);
  if (error != std::errc{} || end != value.end()) {
    throw ArgumentError{text(name, " is '", value, "'; it must be a count of ", unit)};
  }
  return count;
}

}  // namespace

Options with_environment(Options options) {
  if (!options.use_environment) return options;
  if (const auto value = variable("DOTCOMPUTE_DEVICE"); !value.empty()) options.device = value;
  if (const auto value = variable("DOTCOMPUTE_COMPILER"); !value.empty()) options.compiler = value;
  if (const auto value = variable("DOTCOMPUTE_TARGETS"); !value.empty()) options.targets = split(value, ',');
  if (const auto value = variable("DOTCOMPUTE_LOG_LEVEL"); !value.empty()) options.log_level = parse_level(value);
  if (const auto value = variable("DOTCOMPUTE_COMPILE_TIMEOUT_MS"); !value.empty()) {
    options.compile_timeout =
        std::chrono::milliseconds{parse_count("DOTCOMPUTE_COMPILE_TIMEOUT_MS", value, "milliseconds")};
  }
  if (const auto value = variable("DOTCOMPUTE_PRINT_CAPACITY"); !value.empty()) {
    options.print_capacity = parse_count("DOTCOMPUTE_PRINT_CAPACITY", value, "bytes");
  }
  if (const auto value = variable("DOTCOMPUTE_CHECK"); !value.empty()) {
    if (value != "0" && value != "1") throw ArgumentError{text("DOTCOMPUTE_CHECK is '", value, "'; it must be 1 or 0")};
    options.check = value == "1";
  }
  const std::vector<std::string> folders = split(variable("DOTCOMPUTE_PLUGIN_PATH"), ':');
  options.plugin_paths.insert(options.plugin_paths.begin(), folders.begin(), folders.end());
  return options;
}

}  // namespace dc::detail
