/// The bridge to Prometheus, which is a library of its own: link dotcompute::prometheus.
#pragma once

#include <dotcompute/metrics.hpp>

#include <cstdint>
#include <memory>
#include <string>

namespace prometheus {
class Collectable;
}  // namespace prometheus

namespace dc {

struct PrometheusOptions {
  /// Of IPv4 or IPv6, as numbers. "0.0.0.0" opens the metrics to every network, without a password.
  std::string address = "127.0.0.1";
  /// 0 takes a free one.
  std::uint16_t port = 9464;
  MetricsOptions metrics{};
};

/// Serves the process's metrics at /metrics, from threads of its own, until its last copy goes.
class PrometheusEndpoint {
 public:
  /// Throws `ArgumentError` for what is no address, and `Error` if it cannot listen there.
  explicit PrometheusEndpoint(const PrometheusOptions& options = {});
  PrometheusEndpoint(const PrometheusEndpoint&) = default;
  PrometheusEndpoint& operator=(const PrometheusEndpoint&) = default;

  std::uint16_t port() const;

 private:
  struct State;

  std::shared_ptr<State> state_;
};

/// For the application's own `prometheus::Exposer` or `Gateway`, which does not keep it alive.
std::shared_ptr<prometheus::Collectable> prometheus_collectable(const Metrics& metrics);

}  // namespace dc
