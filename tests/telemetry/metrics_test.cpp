#include <latch>
#include <numeric>

#include "fixture.hpp"

namespace dc::test {
namespace {

std::uint64_t timed_launches(const Metrics& metrics, const Metric::Labels& labels = {}) {
  const Metric::Point point =
      point_of(metrics.collect(), "dotcompute.kernel.duration", labels).value_or(Metric::Point{});
  return std::accumulate(point.counts.begin(), point.counts.end(), std::uint64_t{0});
}

class Counting : public DeviceTest {};
DC_TEST_ON_EVERY_BACKEND(Counting);
using ExactMetrics = OnDiscrete;

TEST_P(Counting, HasEveryLaunchOfQueuesAndGraphs) {
  auto values = queue().buffer<float>(64);
  const Graph graph{device(), {.name = "thrice", .fusion = false}};
  for (int i = 0; i < 3; ++i) graph.launch(kernels::increase, Grid{64}, values);
  const Metrics metrics;
  for (int i = 0; i < 10; ++i) {
    queue().launch(kernels::increase, Grid{64}, values);
    queue().run(graph);
  }
  const Metric::Labels own{{"kernel", "increase"}, {"device", device().info().id}};
  EXPECT_EQ(value_of(metrics, "dotcompute.kernel.launches", own), 40);
  EXPECT_EQ(value_of(metrics, "dotcompute.kernel.items", own), 40 * 64);
  EXPECT_EQ(value_of(metrics, "dotcompute.graph.runs", {{"graph", "thrice"}}), 10);
  EXPECT_TRUE(eventually([&] { return timed_launches(metrics, own) >= 13; }))
      << "with no wait, and with the graph's first run";
  EXPECT_THAT(values.to_vector(), Each(40));
}

TEST_F(ExactMetrics, HistogramsHaveTheDevicesTimesInTheirUnits) {
  auto values = queue.buffer<float>(3000);
  std::vector<double> durations;
  const Metrics metrics{
      {.timed = TimedLaunches::All, .on_value = [&](std::string_view name, const Metric::Labels&, double value) {
         if (name == "dotcompute.kernel.duration") durations.push_back(value);
       }}};
  for (const int items : {3, 4, 3000}) queue.launch(kernels::increase, Grid{items}, values);
  queue.wait();
  const std::vector<Metric> all = metrics.collect();
  const Metric& duration = row_named(all, "dotcompute.kernel.duration");
  EXPECT_EQ(duration.unit, "s");
  EXPECT_NEAR(duration.points.at(0).value, 3007e-6, 1e-9);
  const auto count_up_to = [&](double bound) {
    return duration.points.at(0).counts.at(std::ranges::find(duration.bounds, bound) - duration.bounds.begin());
  };
  EXPECT_EQ(count_up_to(5e-6), 2);
  EXPECT_EQ(count_up_to(5e-3), 1);
  EXPECT_THAT(durations, ElementsAre(DoubleNear(3e-6, 1e-9), DoubleNear(4e-6, 1e-9), DoubleNear(3e-3, 1e-9)));
  EXPECT_EQ(row_named(all, "dotcompute.kernel.throughput").unit, "By/s");
  EXPECT_NEAR(value_of(metrics, "dotcompute.kernel.throughput", {}), 4e9 + 3e9 + 4e6, 1e3);
}

TEST_F(ExactMetrics, TimesNoLaunchOrASampleOrAll) {
  constexpr int kLaunches = 5000;
  const auto start = std::chrono::steady_clock::now();
  const Metrics none{{.timed = TimedLaunches::None}};
  const Metrics sample;
  const Metrics all{{.timed = TimedLaunches::All}};
  for (int i = 0; i < kLaunches; ++i) queue.launch(kernels::nothing, Grid{1});
  queue.wait();
  const auto allowed = 1000 + (std::chrono::steady_clock::now() - start) / std::chrono::milliseconds{20};
  EXPECT_EQ(timed_launches(none), 0);
  EXPECT_THAT(timed_launches(sample), AllOf(::testing::Ge(1000), ::testing::Le(allowed)));
  EXPECT_EQ(timed_launches(all), kLaunches);
  for (const Metrics& each : {none, sample, all})
    EXPECT_EQ(value_of(each, "dotcompute.kernel.launches", {}), kLaunches);
}

TEST_F(ExactMetrics, LoseNoCountOfMoreThreadsThanHaveTheirOwn) {
  const Metrics metrics{{.timed = TimedLaunches::None}};
  const Device cpu = runtime.device("cpu");
  for (int round = 0; round < 2; ++round) {
    std::latch all_launched{40};
    std::vector<std::jthread> threads(40);
    for (std::jthread& thread : threads) {
      thread = std::jthread{[&] {
        const Queue own = cpu.queue();
        for (int i = 0; i < 500; ++i) {
          own.launch(kernels::nothing, Grid{3});
          if (i == 0) all_launched.arrive_and_wait();
        }
      }};
    }
  }
  EXPECT_EQ(value_of(metrics, "dotcompute.kernel.launches", {}), 40'000);
  EXPECT_EQ(value_of(metrics, "dotcompute.kernel.items", {}), 120'000);
}

TEST_F(ExactMetrics, NamesBeyondTheBoundShareOneSeries) {
  const Metrics metrics{{.max_series = 4}};
  for (int i = 0; i < 20; ++i) queue.run(Graph{queue.device(), {.name = "graph " + std::to_string(i % 10)}});
  EXPECT_THAT(row_named(metrics.collect(), "dotcompute.graph.runs").points, SizeIs(5));
  EXPECT_EQ(value_of(metrics, "dotcompute.graph.runs", {{"graph", "graph 3"}}), 2);
  EXPECT_EQ(value_of(metrics, "dotcompute.graph.runs", {{"graph", "(other)"}}), 12);
}

TEST_F(ExactMetrics, MemoryFollowsTheBuffersOfAllRuntimes) {
  const Metric::Labels own{{"device", "discrete:1"}};
  const Metrics metrics;
  const double before = point_of(metrics.collect(), "dotcompute.memory.allocated", own).value_or(Metric::Point{}).value;
  const Queue first = runtime.device("discrete:1").queue();
  const Queue second = Runtime{options()}.device("discrete:1").queue();
  auto one = first.buffer(std::vector<char>(1 << 20));
  const auto other = second.buffer<char>(1 << 16);
  EXPECT_EQ(value_of(metrics, "dotcompute.memory.allocated", own) - before, (1 << 20) + (1 << 16));
  one = {};
  EXPECT_EQ(value_of(metrics, "dotcompute.memory.allocated", own) - before, 1 << 16);
  first.buffer<char>(1 << 20);
  EXPECT_GE(value_of(metrics, "dotcompute.pool.idle", own), 1 << 20);
  EXPECT_EQ(value_of(metrics, "dotcompute.pool.requests", {own[0], {"result", "miss"}}), 2);
  EXPECT_EQ(value_of(metrics, "dotcompute.pool.requests", {own[0], {"result", "hit"}}), 1);
  EXPECT_EQ(value_of(metrics, "dotcompute.transfer.size", {{"direction", "to_device"}}), 1 << 20);
  EXPECT_EQ(value_of(metrics, "dotcompute.device.memory.limit", own), kDiscreteMemory);
  EXPECT_FALSE(point_of(metrics.collect(), "dotcompute.device.utilization", own)) << "it has no sensors";
}

TEST(CollectedMetrics, NeverKeepADeviceWhoseLastHandleGoes) {
  const Metrics metrics{{.timed = TimedLaunches::None}};
  std::atomic<int> readings = 0;
  const WithDiscrete counting{{.intercept = [&](std::string_view call) {
    if (call != "memory_available") return DC_OK;
    ++readings;
    std::this_thread::sleep_for(std::chrono::microseconds{200});
    return DC_OK;
  }}};
  const std::jthread scraper{[&](const std::stop_token& stop) {
    while (!stop.stop_requested()) metrics.collect();
  }};
  const std::uint64_t queues = discrete_counters().queues;
  for (int round = 0; round < 20; ++round) {
    std::optional<Queue> queue = Runtime{options()}.device("discrete:0").queue();
    queue->launch(kernels::nothing, Grid{1});
    ASSERT_TRUE(eventually([&, before = readings.load()] { return readings > before; }));
    queue.reset();
    ASSERT_LE(discrete_counters().queues, queues) << "the drop has left the work to another thread";
  }
}

TEST(CacheMetrics, OutliveTheirRuntime) {
  const Metrics metrics;
  {
    const Runtime runtime{without_disk_cache()};
    for (int i = 0; i < 3; ++i) runtime.compile(source_adding(1));
    EXPECT_THROW(runtime.compile("no C++"), CompilationError);
  }
  EXPECT_EQ(value_of(metrics, "dotcompute.cache.requests", {{"product", "source"}, {"result", "miss"}}), 2);
  EXPECT_EQ(value_of(metrics, "dotcompute.cache.requests", {{"result", "memory"}}), 2);
  EXPECT_EQ(value_of(metrics, "dotcompute.errors", {{"type", "compile"}}), 1);
  EXPECT_GT(value_of(metrics, "dotcompute.compile.time", {}), 0);
}

}  // namespace
}  // namespace dc::test
