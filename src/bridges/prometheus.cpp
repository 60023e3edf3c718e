#include <dotcompute/error.hpp>
#include <dotcompute/prometheus.hpp>

#include <arpa/inet.h>
#include <prometheus/collectable.h>
#include <prometheus/exposer.h>
#include <prometheus/metric_family.h>
#include <unistd.h>

#include <algorithm>
#include <limits>
#include <optional>

namespace dc {
namespace {

/// As OpenTelemetry's own exporter would translate it, so that both bridges serve the same queries.
std::string prometheus_name(const Metric& metric) {
  constexpr std::pair<std::string_view, std::string_view> kUnits[] = {
      {"s", "_seconds"}, {"By", "_bytes"},    {"By/s", "_bytes_per_second"},
      {"1", "_ratio"},   {"Cel", "_celsius"}, {"W", "_watts"}};
  std::string name{metric.name};
  std::ranges::replace(name, '.', '_');
  for (const auto& [unit, suffix] : kUnits) {
    if (metric.unit == unit) name += suffix;
  }
  return metric.kind == Metric::Kind::Counter ? name + "_total" : name;
}

prometheus::ClientMetric translate(const Metric& metric, const Metric::Point& point) {
  prometheus::ClientMetric series;
  for (const auto& [key, value] : point.labels) series.label.push_back({key, value});
  series.counter.value = series.gauge.value = series.histogram.sample_sum = point.value;
  for (std::size_t i = 0; i < point.counts.size(); ++i) {
    series.histogram.sample_count += point.counts[i];
    series.histogram.bucket.push_back({series.histogram.sample_count, i < metric.bounds.size()
                                                                          ? metric.bounds[i]
                                                                          : std::numeric_limits<double>::infinity()});
  }
  return series;
}

class MetricsCollectable final : public prometheus::Collectable {
 public:
  explicit MetricsCollectable(const Metrics& metrics) : metrics_(metrics) {}

  std::vector<prometheus::MetricFamily> Collect() const override {
    using enum prometheus::MetricType;
    constexpr prometheus::MetricType kTypes[] = {Counter, Gauge, Histogram};
    std::vector<prometheus::MetricFamily> families;
    for (const Metric& metric : metrics_.collect()) {
      if (metric.points.empty()) continue;
      families.push_back(
          {prometheus_name(metric), std::string{metric.description}, kTypes[static_cast<int>(metric.kind)], {}});
      for (const Metric::Point& point : metric.points) families.back().metric.push_back(translate(metric, point));
    }
    return families;
  }

 private:
  Metrics metrics_;
};

/// The server reads a list with flags, so only numbers may go into it.
std::string listening_place(const PrometheusOptions& options) {
  const std::string& address = options.address;
  const std::string port = ":" + std::to_string(options.port);
  in6_addr parsed{};
  if (address.find('\0') == std::string::npos) {
    if (address == "localhost") return "127.0.0.1" + port;
    if (inet_pton(AF_INET, address.c_str(), &parsed) == 1) return address + port;
    if (inet_pton(AF_INET6, address.c_str(), &parsed) == 1) return "[" + address + "]" + port;
  }
  throw ArgumentError{"PrometheusOptions::address is '" + address +
                      "', but it must be an address without a port, such as 127.0.0.1, 0.0.0.0 or ::1"};
}

}  // namespace

struct PrometheusEndpoint::State {
  const pid_t process = getpid();
  std::shared_ptr<prometheus::Collectable> collectable;
  std::optional<prometheus::Exposer> server;
  std::uint16_t port = 0;
};

PrometheusEndpoint::PrometheusEndpoint(const PrometheusOptions& options)
    : state_(new State, [](State* state) {
        if (state->process == getpid()) delete state;  // The child of a fork would wait for threads that it lacks.
      }) {
  const std::string place = listening_place(options);
  state_->collectable = prometheus_collectable(Metrics{options.metrics});
  try {
    prometheus::Exposer& server = state_->server.emplace(place);
    server.RegisterCollectable(state_->collectable);
    state_->port = server.GetListeningPorts().at(0);
  } catch (const std::runtime_error&) {
    throw Error{"PrometheusEndpoint: cannot listen on " + place +
                "; the port is taken or needs more rights, or this machine does not have the address"};
  }
}

std::uint16_t PrometheusEndpoint::port() const { return state_->port; }

std::shared_ptr<prometheus::Collectable> prometheus_collectable(const Metrics& metrics) {
  return std::make_shared<MetricsCollectable>(metrics);
}

}  // namespace dc
