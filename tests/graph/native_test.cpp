/// A device's own graphs, on the test plugin, which counts them and can fail.
#include "fixture.hpp"
#include "support/discrete.hpp"

namespace dc::test {
namespace {

class NativeGraphs : public ::testing::Test {
 protected:
  /// Adds 1 to `values`, in three steps.
  Graph three_steps(GraphOptions own = {}) {
    const Graph graph{queue.device(), std::move(own)};
    graph.launch(kernels::mirror, Grid{8}, values, other);
    adding = graph.launch(kernels::add, Grid{8}, other, other, 1);
    graph.launch(kernels::mirror, Grid{8}, other, values);
    return graph;
  }
  std::array<std::uint64_t, 3> made_updated_run() const {
    const DiscreteCounters now = discrete_counters();
    return {now.graphs_made - before.graphs_made, now.graph_updates - before.graph_updates,
            now.graph_runs - before.graph_runs};
  }

  Runtime runtime{options()};
  Queue queue = runtime.device("discrete").queue();
  Buffer<int> values = runtime.buffer<int>(8);
  Buffer<int> other = runtime.buffer<int>(8);
  Event adding;
  const DiscreteCounters before = discrete_counters();
};

TEST_F(NativeGraphs, AreMadeOnceAndUpdatedOnlyWhereSomethingChanges) {
  const Graph graph = three_steps({.fusion = false});
  for (int run = 0; run < 4; ++run) queue.run(graph);
  EXPECT_THAT(made_updated_run(), ElementsAre(1, 0, 3));
  queue.run(graph, {.rebind = {rebind(adding, "amount", 10)}});
  queue.run(graph, {.rebind = {rebind(adding, "amount", 10)}});
  queue.run(graph);
  EXPECT_THAT(made_updated_run(), ElementsAre(1, 2, 6));
  EXPECT_THAT(values.to_vector(), Each(25));
  queue.run(graph, {.rebind = {rebind(values, runtime.buffer<int>(8))}});
  EXPECT_THAT(made_updated_run(), ElementsAre(1, 4, 7));
}

TEST_F(NativeGraphs, CanBeSwitchedOff) {
  const Graph graph = three_steps({.native = false});
  for (int run = 0; run < kRuns; ++run) queue.run(graph);
  EXPECT_THAT(values.to_vector(), Each(kRuns));
  EXPECT_THAT(made_updated_run(), Each(0));
}

TEST_F(NativeGraphs, GiveWayToSingleStepsWhenTheyFail) {
  int expected = 0;
  for (const char* call : {"graph_create", "graph_update", "graph_run"}) {
    for (const dc_status status : {DC_FAILED, DC_OUT_OF_MEMORY, DC_BUSY, DC_UNSUPPORTED}) {
      const Graph graph = three_steps();
      const WithDiscrete failure{failing(call, status)};
      for (int run = 1; run <= 4; expected += run++) queue.run(graph, {.rebind = {rebind(adding, "amount", run)}});
      ASSERT_THAT(values.to_vector(), Each(expected)) << call << " " << status;
    }
  }
}

TEST_F(NativeGraphs, SpoilTheirOutputsWhenInterrupted) {
  const Graph graph = three_steps();
  queue.run(graph);
  const WithDiscrete failure{failing("graph_run", DC_INTERRUPTED)};
  EXPECT_THAT([&] { queue.run(graph); }, refuses<DeviceError>("a part of it may have run"));
  EXPECT_THROW(values.to_vector(), DataLostError);
}

TEST_F(NativeGraphs, DoNotInviteARetryAfterAPartHasRun) {
  const Graph graph = three_steps({.fusion = false, .native = false});
  int launches = 0;
  const WithDiscrete failure{
      {.intercept = [&](std::string_view call) { return call == "launch" && ++launches == 2 ? DC_FAILED : DC_OK; }}};
  const auto error = caught<DeviceError>([&] { queue.run(graph); });
  EXPECT_THAT(error.what(), HasSubstr("stopped at 'add', after earlier steps had started"));
  EXPECT_EQ(error.recovery(), Recovery::Unrecoverable);
}

TEST_F(NativeGraphs, FollowBuffersThatAreEvictedOrNeverFitTogether) {
  constexpr int kCount = 1 << 18;
  for (const int buffers : {3, 8}) {
    const WithDiscrete small{{.memory_bytes = 5 << 20}};
    const Runtime own{options()};
    const Queue tight = own.device("discrete").queue();
    std::vector<Buffer<int>> chain{own.buffer(ramp(kCount))};
    const Graph graph{tight.device()};
    for (int i = 1; i < buffers; ++i) {
      chain.push_back(own.buffer<int>(kCount));
      graph.launch(kernels::mirror, Grid{kCount}, chain[i - 1], chain[i]);
    }
    for (int run = 0; run < 4; ++run) {
      std::ranges::copy(ramp(kCount, run), chain.front().write().begin());
      tight.run(graph);
      fill(tight, own.buffer<int>(4 * kCount), 0).wait();
      EXPECT_EQ(chain.back().get(0), run + (buffers % 2 == 0 ? kCount - 1 : 0));
    }
    EXPECT_GT(tight.device().health().evictions, 0U);
  }
}

TEST_F(NativeGraphs, MoveToTheFallbackWithALostDevice) {
  const Runtime own{options_with([](Options& changed) { changed.recovery.fallback_device = "cpu"; })};
  const Queue lossy = own.device("discrete").queue();
  const auto from = own.buffer(ramp(8));
  auto to = own.buffer<int>(8);
  const Graph graph{lossy.device()};
  auto between = graph.temporary<int>(8);
  graph.launch(kernels::mirror, Grid{8}, from, between);
  graph.launch(kernels::mirror, Grid{8}, between, to);
  lossy.run(graph).wait();
  const WithDiscrete failure{failing("graph_run", DC_DEVICE_LOST)};
  for (int run = 0; run < 2; ++run) {
    lossy.run(graph).wait();
    EXPECT_EQ(to.to_vector(), ramp(8));
  }
  EXPECT_EQ(lossy.device().health().state, Health::Lost);
}

TEST_F(NativeGraphs, AreCancelledWithinTwoSteps) {
  const Graph graph{queue.device(), {.fusion = false}};
  for (int i = 0; i < 50; ++i) graph.launch(kernels::add, Grid{8}, values, values, 1);
  queue.run(graph).wait();
  std::stop_source source;
  int waits = 0;
  {
    const WithDiscrete hook{{.on_wait = [&] { ++waits == 5 && source.request_stop(); }}};
    EXPECT_THROW(queue.run(graph, {.stop = source.get_token()}), CancelledError);
  }
  EXPECT_THAT(values.to_vector(), Each(56));
}

TEST_F(NativeGraphs, LeaveNothingBehind) {
  const std::uint64_t objects = discrete_counters().objects;
  {
    const Runtime own{options()};
    const Queue brief = own.device("discrete:1").queue();
    const Graph graph{brief.device()};
    for (int i = 0; i < 4; ++i) graph.launch(kernels::mirror, Grid{8}, own.buffer<int>(8), graph.temporary<int>(8));
    for (int run = 0; run < kRuns; ++run) brief.run(graph);
  }
  EXPECT_TRUE(eventually([&] { return discrete_counters().objects <= objects; }));
}

}  // namespace
}  // namespace dc::test
