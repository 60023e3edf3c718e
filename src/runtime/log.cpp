#include "runtime/log.hpp"

#include <spdlog/logger.h>
#include <spdlog/sinks/stdout_sinks.h>

namespace dc::detail {

Log::Log(LogLevel level) : level_(level) {
  if (level == LogLevel::Off) return;
  logger_ = std::make_shared<spdlog::logger>("dotcompute", std::make_shared<spdlog::sinks::stderr_sink_mt>());
  logger_->set_level(spdlog::level::trace);
}

void Log::write(LogLevel level, const std::string& message) const {
  constexpr spdlog::level::level_enum kLevels[] = {spdlog::level::trace, spdlog::level::debug, spdlog::level::info,
                                                   spdlog::level::warn, spdlog::level::err};
  logger_->log(kLevels[static_cast<int>(level)], spdlog::string_view_t{message});
}

}  // namespace dc::detail
