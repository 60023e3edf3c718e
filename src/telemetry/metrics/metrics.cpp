#include <dotcompute/error.hpp>
#include <dotcompute/metrics.hpp>

#include "runtime/background.hpp"
#include "runtime/fork_guard.hpp"
#include "telemetry/metrics/counters.hpp"
#include "telemetry/metrics/gauges.hpp"

namespace dc {

struct Metrics::State {
  const detail::ForkGuard fork_guard;
  std::shared_ptr<detail::telemetry::Counters> counters;
  detail::telemetry::GaugeReader gauges;
  Subscription attachment;
};

Metrics::Metrics(MetricsOptions options) : state_(std::make_shared<State>()) {
  if (options.timed > TimedLaunches::All) throw ArgumentError{"MetricsOptions::timed is none of None, Sample and All"};
  state_->counters = std::make_shared<detail::telemetry::Counters>(std::move(options));
  state_->attachment = attach(state_->counters);
}

std::vector<Metric> Metrics::list() {
  std::vector<Metric> all = std::make_unique<detail::telemetry::Counters>(MetricsOptions{})->collect();
  detail::telemetry::add_gauges(all, {});
  return all;
}

std::vector<Metric> Metrics::collect() const {
  state_->fork_guard.check();
  if (!detail::background::is_exiting()) catch_up(CatchUp::Poll);
  std::vector<Metric> all = state_->counters->collect();
  detail::telemetry::add_gauges(all, state_->gauges.read());
  return all;
}

}  // namespace dc
