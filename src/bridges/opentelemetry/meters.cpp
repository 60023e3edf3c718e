#include "bridges/opentelemetry/meters.hpp"

#include <opentelemetry/context/context.h>
#include <opentelemetry/metrics/meter.h>
#include <opentelemetry/metrics/observer_result.h>

namespace dc::detail::otel {

Meters::Meters(api::metrics::MeterProvider& provider, MetricsOptions options)
    : meter_(provider.GetMeter(kScopeName, DOTCOMPUTE_VERSION)), metrics_(recording(std::move(options))) {
  const std::vector<Metric> all = Metrics::list();
  for (std::size_t index = 0; index < all.size(); ++index) {
    const auto& [name, unit, description, bounds, kind, points] = all[index];
    if (kind == Metric::Kind::Histogram) continue;
    observed_.push_back(
        {this, index,
         kind == Metric::Kind::Counter
             ? meter_->CreateDoubleObservableCounter(view_of(name), view_of(description), view_of(unit))
             : meter_->CreateDoubleObservableGauge(view_of(name), view_of(description), view_of(unit))});
  }
  for (Observed& each : observed_) each.instrument->AddCallback(observe, &each);
}

Meters::~Meters() {
  for (Observed& each : observed_) each.instrument->RemoveCallback(observe, &each);
}

MetricsOptions Meters::recording(MetricsOptions options) {
  for (const auto& [name, unit, description, bounds, kind, points] : Metrics::list()) {
    if (kind != Metric::Kind::Histogram) continue;
    histograms_[name] = meter_->CreateDoubleHistogram(view_of(name), view_of(description), view_of(unit));
  }
  options.on_value = [this, also = std::move(options.on_value)](std::string_view metric, const Metric::Labels& labels,
                                                                double value) {
    histograms_.at(metric)->Record(value, labels, api::context::Context{});
    if (also) also(metric, labels, value);
  };
  return options;
}

/// A provider asks for one metric at a time. They are collected together, and again when one is asked for again.
void Meters::observe(api::metrics::ObserverResult result, void* observed) {
  Observed& own = *static_cast<Observed*>(observed);
  Meters& self = *own.owner;
  const std::lock_guard lock{self.mutex_};
  try {
    if (own.is_spent) {
      self.latest_ = self.metrics_.collect();
      for (Observed& each : self.observed_) each.is_spent = false;
    }
  } catch (const std::exception&) {
    return;  // The provider lets nothing be thrown, and the metric is absent this time.
  }
  own.is_spent = true;
  const auto& observer = api::nostd::get<Shared<api::metrics::ObserverResultT<double>>>(result);
  for (const Metric::Point& point : self.latest_[own.index].points) observer->Observe(point.value, point.labels);
}

}  // namespace dc::detail::otel
