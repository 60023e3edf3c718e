#pragma once

#include <dotcompute/metrics.hpp>

#include <opentelemetry/metrics/async_instruments.h>
#include <opentelemetry/metrics/meter_provider.h>
#include <opentelemetry/metrics/sync_instruments.h>

#include <deque>
#include <map>
#include <mutex>
#include <vector>

#include "bridges/opentelemetry/api.hpp"

namespace dc::detail::otel {

/// Counters and gauges are read when the provider collects. It has no such way for histograms, which get each value.
class Meters {
 public:
  Meters(api::metrics::MeterProvider& provider, MetricsOptions options);
  Meters(const Meters&) = delete;
  Meters& operator=(const Meters&) = delete;
  ~Meters();

 private:
  using Histograms = std::map<std::string_view, api::nostd::unique_ptr<api::metrics::Histogram<double>>>;
  struct Observed {
    Meters* owner;
    std::size_t index;  ///< Among the metrics.
    Shared<api::metrics::ObservableInstrument> instrument;
    bool is_spent = true;  ///< It has reported from `latest_`.
  };

  static void observe(api::metrics::ObserverResult result, void* observed);
  MetricsOptions recording(MetricsOptions options);

  const Shared<api::metrics::Meter> meter_;
  Histograms histograms_;
  const Metrics metrics_;

  std::mutex mutex_;
  std::deque<Observed> observed_;
  std::vector<Metric> latest_;
};

}  // namespace dc::detail::otel
