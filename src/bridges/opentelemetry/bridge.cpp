#include <dotcompute/opentelemetry.hpp>

#include <unistd.h>

#include <optional>

#include "bridges/opentelemetry/meters.hpp"
#include "bridges/opentelemetry/spans.hpp"

namespace dc {

struct OpenTelemetryBridge::State {
  bool is_inherited() const { return process != getpid(); }

  const pid_t process = getpid();
  OpenTelemetryOptions options;  ///< Keeps the providers.
  std::optional<detail::otel::Meters> meters;
  std::shared_ptr<detail::otel::Spans> spans;
  Subscription attachment;
};

OpenTelemetryBridge::OpenTelemetryBridge(const OpenTelemetryOptions& options)
    : state_(new State, [](State* state) {
        if (state->is_inherited()) return;  // In the child of a fork its thread is gone, and locks may be held.
        catch_up(CatchUp::Wait);
        delete state;
      }) {
  state_->options = options;
  if (options.meter_provider) state_->meters.emplace(*options.meter_provider, options.metrics);
  if (!options.tracer_provider) return;
  state_->spans = std::make_shared<detail::otel::Spans>(options);
  state_->attachment = attach(state_->spans);
}

void OpenTelemetryBridge::flush() const {
  if (state_->is_inherited()) return;
  catch_up(CatchUp::Wait);
  if (state_->spans) state_->spans->ender.flush();
}

std::uint64_t OpenTelemetryBridge::dropped_spans() const { return state_->spans ? state_->spans->ender.refusals() : 0; }

}  // namespace dc
