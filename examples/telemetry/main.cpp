/// A service that is watched: it serves metrics to Prometheus, and can send a trace to Jaeger.
#include <dotcompute/dotcompute.hpp>
#include <dotcompute/prometheus.hpp>

#include <CLI/CLI.hpp>
#include <iostream>

#include "kernels.dc.hpp"
#include "tracing.hpp"

namespace {

constexpr int kItems = 1 << 18;

void handle_request(const dc::Queue& queue, int launches) {
  const auto x = queue.buffer<float>(std::vector<float>(kItems, 1)).named("x");
  auto y = queue.buffer<float>(kItems).named("y");
  for (int i = 0; i < launches; ++i) queue.launch(kernels::saxpy, dc::Grid{kItems}, 2.0F, x, y);
  std::cout << "y[0] = " << y.get(0) << " after " << launches << " launches on " << queue.device().info().id << '\n';
}

int run(int argc, char** argv) {
  CLI::App app{"Launches a kernel, and then serves its metrics until Enter is pressed or the input ends."};
  std::string device;
  int launches = 100;
  dc::PrometheusOptions prometheus;
  app.add_option("--device", device, "Such as cpu or cuda:1 (default: the best)")->option_text("SPEC");
  app.add_option("--launches", launches, "How many (default: 100)")->check(CLI::Range(0, 1'000'000))->option_text("N");
  app.add_option("--port", prometheus.port, "Of the metrics; 0 for any (default: 9464)")->option_text("PORT");
#ifdef WITH_TRACING
  std::string collector;
  app.add_option("--zipkin", collector, "Send a trace there, such as http://127.0.0.1:9411/api/v2/spans")
      ->option_text("URL");
#endif
  try {
    app.parse(argc, argv);
  } catch (const CLI::ParseError& error) {
    return app.exit(error) == 0 ? 0 : 2;
  }

  const dc::PrometheusEndpoint endpoint{prometheus};
  const dc::Runtime runtime;
  const dc::Queue queue = runtime.device(device).queue();
  std::function<void()> work = [&] { handle_request(queue, launches); };
#ifdef WITH_TRACING
  if (!collector.empty()) {
    work = [&, plain = work] {
      const std::string id = traced(collector, plain);
      std::cout << "trace " << id << '\n';
    };
  }
#endif
  work();

  std::cout << "metrics at http://127.0.0.1:" << endpoint.port() << "/metrics\n" << std::flush;
  std::cin.get();
  return 0;
}

}  // namespace

int main(int argc, char** argv) {
  try {
    return run(argc, argv);
  } catch (const std::exception& error) {
    std::cerr << "telemetry: " << error.what() << '\n';
    return 1;
  }
}
