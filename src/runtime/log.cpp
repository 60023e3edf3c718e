#include "runtime/log.hpp"

#include <spdlog/logger.h>
#include <spdlog/sinks/stdout_sinks.h>

#include <algorithm>
#include <mutex>

#include "runtime/fork_guard.hpp"

namespace dc::detail {

struct Log::Output {
  const ForkGuard fork_guard;
  std::mutex mutex;
  std::function<void(const LogRecord&)> sink;
  spdlog::logger standard_error{"dotcompute", std::make_shared<spdlog::sinks::stderr_sink_mt>()};
};

Log::Log(const Options& options) {
  levels_.fill(options.log_level);
  for (const auto& [component, level] : options.log_levels) levels_.at(static_cast<std::size_t>(component)) = level;
  if (std::ranges::min(levels_) == LogLevel::Off) return;
  output_ = std::make_shared<Output>();
  output_->sink = options.log_sink;
  output_->standard_error.set_level(spdlog::level::trace);
}

void Log::write(LogComponent component, LogLevel level, const std::string& message) const {
  if (output_->fork_guard.inherited()) return;
  std::string line;
  if (output_->sink) {
    try {
      const std::lock_guard lock{output_->mutex};
      return output_->sink({level, component, message});
    } catch (...) {
      // The caller may be a destructor, or halfway through a command.
      line = "the log's sink threw on this: ";
    }
  }
  constexpr spdlog::level::level_enum kLevels[] = {spdlog::level::trace, spdlog::level::debug, spdlog::level::info,
                                                   spdlog::level::warn, spdlog::level::err};
  line += text("[", to_string(component), "] ", message);
  output_->standard_error.log(kLevels[static_cast<int>(level)], spdlog::string_view_t{line});
}

}  // namespace dc::detail
