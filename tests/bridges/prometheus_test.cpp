#include <dotcompute/prometheus.hpp>

#include <prometheus/collectable.h>
#include <prometheus/text_serializer.h>

#include <fstream>

#include "support/process.hpp"
#include "telemetry/fixture.hpp"

namespace dc::test {
namespace {

using Prometheus = OnDiscrete;

TEST_F(Prometheus, GetsNamesWithUnitsAndBucketsThatAddUp) {
  const auto collectable = prometheus_collectable(Metrics{});
  auto values = queue.buffer<float>(2000);
  for (const int items : {3, 2000}) queue.launch(kernels::increase, Grid{items}, values);
  queue.run(Graph{queue.device(), {.name = "a \"b\"\\\n\xff"}}).wait();
  const std::string text = prometheus::TextSerializer{}.Serialize(collectable->Collect());
  const std::string labels = R"({kernel="increase",device="discrete:0")";
  for (const std::string& line : std::initializer_list<std::string>{
           "# TYPE dotcompute_kernel_launches_total counter", "dotcompute_kernel_launches_total" + labels + "} 2",
           "dotcompute_kernel_duration_seconds_count" + labels + "} 2",
           "dotcompute_kernel_duration_seconds_bucket" + labels + R"(,le="0.001"} 1)",
           "dotcompute_kernel_duration_seconds_bucket" + labels + R"(,le="1"} 2)",
           "dotcompute_kernel_duration_seconds_bucket" + labels + R"(,le="+Inf"} 2)",
           "# TYPE dotcompute_kernel_throughput_bytes_per_second histogram",
           R"(dotcompute_memory_allocated_bytes{device="discrete:0"} 8192)",
           R"(dotcompute_graph_runs_total{graph="a \"b\"\\\n\\xff",device="discrete:0"} 1)"}) {
    EXPECT_THAT(text, HasSubstr(line + "\n"));
  }
  EXPECT_THAT(text, Not(HasSubstr("utilization"))) << "the device has no sensors";
}

TEST_F(Prometheus, ListensOnLoopbackAloneAndRefusesAPortThatIsTaken) {
  const PrometheusEndpoint endpoint{{.port = 0}};
  char place[32];
  std::snprintf(place, sizeof place, ":%04X 00000000:0000 0A", endpoint.port());
  std::ifstream sockets{"/proc/net/tcp"};
  std::vector<std::string> listening;
  for (std::string line; std::getline(sockets, line);) {
    if (line.find(place) != std::string::npos) listening.push_back(line);
  }
  EXPECT_THAT(listening, ElementsAre(HasSubstr(std::string{"0100007F"} + place)));
  EXPECT_THAT([&] { PrometheusEndpoint{{.port = endpoint.port()}}; },
              refuses<Error>("cannot listen on 127.0.0.1:" + std::to_string(endpoint.port())));
}

TEST_F(Prometheus, TheChildOfAForkCanDropTheEndpoint) {
  std::optional<PrometheusEndpoint> endpoint{PrometheusOptions{.port = 0}};
  EXPECT_TRUE(holds_in_child([&] {
    endpoint.reset();
    return true;
  }));
}

TEST_F(Prometheus, TakesNothingButAnAddressForOne) {
  for (const char* address : {"", "127.0.0.1:80", "127.0.0.1:0,127.0.0.2", "+"}) {
    EXPECT_THAT([&] { PrometheusEndpoint({.address = address, .port = 0}); }, refuses("must be an address")) << address;
  }
}

}  // namespace
}  // namespace dc::test
