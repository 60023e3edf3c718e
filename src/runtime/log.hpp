#pragma once

#include <dotcompute/options.hpp>

#include <memory>
#include <string>

#include "runtime/text.hpp"

namespace spdlog {
class logger;
}  // namespace spdlog

namespace dc::detail {

/// One runtime's log. It shares nothing with the application's own use of spdlog.
class Log {
 public:
  explicit Log(LogLevel level);

  /// Formats nothing unless the message will be written.
  template <class... Parts>
  void operator()(LogLevel level, const Parts&... parts) const {
    if (level >= level_) write(level, text(parts...));
  }

 private:
  void write(LogLevel level, const std::string& message) const;

  LogLevel level_;
  std::shared_ptr<spdlog::logger> logger_;
};

}  // namespace dc::detail
