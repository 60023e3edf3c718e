#pragma once

#include <dotcompute/options.hpp>

#include <array>
#include <memory>
#include <string>

#include "runtime/text.hpp"

namespace dc::detail {

inline constexpr std::size_t kLogComponents = static_cast<std::size_t>(LogComponent::Recovery) + 1;

/// One runtime's log; copies write to the same place. It shares nothing with the application's own use of spdlog.
class Log {
 public:
  explicit Log(const Options& options);

  bool wants(LogComponent component, LogLevel level) const {
    return level >= levels_[static_cast<std::size_t>(component)];
  }
  /// Formats nothing unless the message will be written.
  template <class... Parts>
  void operator()(LogComponent component, LogLevel level, const Parts&... parts) const {
    if (wants(component, level)) write(component, level, text(parts...));
  }

 private:
  struct Output;

  void write(LogComponent component, LogLevel level, const std::string& message) const;

  std::array<LogLevel, kLogComponents> levels_;
  std::shared_ptr<Output> output_;
};

}  // namespace dc::detail
