#include "fixture.hpp"

namespace dc::test {
namespace {

class Rebind : public GraphTest {};
DC_TEST_ON_EVERY_BACKEND(Rebind);

TEST_P(Rebind, ChangesScalarsForOneRunFusedOrNot) {
  auto from = counting(64);
  auto between = zeros(64);
  auto to = zeros(64);
  const Graph graph{device()};
  // Both start as the size, which a fused kernel keeps only once.
  const Event first = graph.launch(kernels::add, Grid{64}, from, between, 64);
  const Event second = graph.launch(kernels::add, Grid{64}, between, between, 64);
  const Event third = graph.launch(kernels::shifted, Grid{32}, between, to, Step{0, 0});
  for (int run = 0; run < kRuns; ++run) {
    queue().run(graph, {.rebind = {rebind(first, "amount", run), rebind(third, "step", Step{run, 1000})}});
    EXPECT_EQ(to.slice(0, 32).to_vector(), ramp(32, 1064 + 2 * run));
    queue().run(graph, {.rebind = {rebind(second, "amount", std::int64_t{-run})}});
    EXPECT_EQ(to.slice(0, 32).to_vector(), ramp(32, 64 - run));
    queue().run(graph);
    EXPECT_EQ(to.slice(0, 32).to_vector(), ramp(32, 128));
  }
}

TEST_P(Rebind, UndoesAFusionThatAScalarMakesWrong) {
  auto to = zeros(4096);
  const Graph graph{device()};
  auto between = graph.temporary<int>(4096);
  graph.launch(kernels::add, Grid{4095}, counting(4096), between, 1);
  const Event reading = graph.launch(kernels::shifted, Grid{4095}, between, to, Step{0, 0});
  ASSERT_EQ(graph.build().vanished, 1U);
  for (const int offset : {0, 1, 1, 0, 1}) {
    queue().run(graph, {.rebind = {rebind(reading, "step", Step{offset, 10})}});
    EXPECT_EQ(to.slice(0, 4094).to_vector(), ramp(4094, 11 + offset));
  }
}

TEST_P(Rebind, SwapsBuffersAndWalksThroughSlices) {
  auto a = counting(16);
  auto b = zeros(16);
  const Graph graph{device()};
  copy(graph, a.slice(0, 8), b.slice(0, 8));
  graph.launch(kernels::add, Grid{8}, a.slice(8, 8), b.slice(8, 8), 1);
  graph.launch(kernels::add, Grid{8}, b.slice(0, 8), b.slice(0, 8), 1);
  for (int run = 0; run < kRuns; ++run) {
    queue().run(graph);
    queue().run(graph, {.rebind = {rebind(a, b), rebind(b, a)}});
  }
  EXPECT_EQ(a.to_vector(), ramp(16, 2 * kRuns));

  const auto all = counting(64);
  auto results = zeros(64);
  for (int first = 0; first < 64; first += 16) {
    queue().run(graph, {.rebind = {rebind(a, all.slice(first, 16)), rebind(b, results.slice(first, 16))}});
  }
  EXPECT_EQ(results.to_vector(), ramp(64, 1));
}

TEST_P(Rebind, MovesFillsAndAlgorithms) {
  auto values = zeros(3000);
  const Graph graph{device()};
  fill(graph, values.slice(2000, 1000), -1);
  sort(graph, values);
  for (int run = 0; run < 4; ++run) {
    auto own = runtime().buffer(reversed(ramp(3000, run)));
    queue().run(graph, {.rebind = {rebind(values, own)}});
    EXPECT_THAT(own.slice(0, 1000).to_vector(), Each(-1));
    EXPECT_EQ(own.slice(1000, 2000).to_vector(), ramp(2000, 1000 + run));
  }
}

TEST_P(Rebind, PlansAgainForBuffersThatNowOverlap) {
  auto a = counting(4096);
  auto b = zeros(4096);
  const Graph graph{device()};
  auto between = graph.temporary<int>(4096);
  graph.launch(kernels::mirror, Grid{4096}, a, between);
  graph.launch(kernels::add, Grid{4096}, between, b, 0);
  ASSERT_THAT(graph.build().steps, SizeIs(1));
  for (int run = 0; run < kRuns; ++run) queue().run(graph, {.rebind = {rebind(b, a)}});
  EXPECT_EQ(a.to_vector(), reversed(ramp(4096)));
  queue().run(graph);
  EXPECT_EQ(b.to_vector(), ramp(4096));
}

TEST_P(Rebind, UpdatesTheDevicesOwnGraphInPlace) {
  int made = 0;
  restart(options_with([&](Options& own) {
    own.log_level = LogLevel::Debug;
    own.log_sink = [&](const LogRecord& record) {
      made += record.message.ends_with("has made a graph of 3 nodes") ? 1 : 0;
    };
  }));
  auto a = zeros(16);
  auto b = zeros(16);
  const Graph graph{device()};
  fill(graph, a, 3);
  const Event adding = graph.launch(kernels::add, Grid{16}, a, a, 0);
  copy(graph, a, b);
  for (int run = 0; run < 5; ++run) {
    auto result = zeros(16);
    queue().run(graph, {.rebind = {rebind(a, zeros(16)), rebind(b, result), rebind(adding, "amount", run)}});
    EXPECT_THAT(result.to_vector(), Each(3 + run));
  }
  EXPECT_EQ(made, GetParam().backend == "cuda" || GetParam().backend == "discrete" ? 1 : 0);
}

class WrongRebind : public CpuTest {};

TEST_F(WrongRebind, IsRefusedAndRunsNothing) {
  auto a = runtime.buffer<int>(8).named("a");
  auto b = runtime.buffer<int>(8).named("b");
  auto c = runtime.buffer<int>(8).named("c");
  const Graph graph{cpu};
  const Event adding = graph.launch(kernels::add, Grid{8}, a, a, 1);
  const Event copying = copy(graph, a, b);
  const auto with = [&](const auto&... changes) { return [=, this] { queue.run(graph, {.rebind = {changes...}}); }; };
  EXPECT_THAT(with(rebind(a, c.slice(0, 4))), refuses("'a' has 8 elements but 'c' has 4"));
  EXPECT_THAT(with(rebind(c, a)), refuses("does not use 'c'"));
  EXPECT_THAT(with(rebind(a.slice(0, 4), c.slice(0, 4))), refuses("uses more of 'a'"));
  EXPECT_THAT(with(rebind(a, std::as_const(c))), refuses("writes 'a' but 'c' is const"));
  EXPECT_THAT(with(rebind(a, c), rebind(a, c)), refuses("'a' is replaced twice"));
  EXPECT_THAT(with(rebind(a, graph.temporary<int>(8))), refuses("a temporary"));
  EXPECT_THAT(with(rebind(b, a)), refuses("the buffers of 'copy' (node 1) would overlap"));
  EXPECT_THAT(with(rebind(adding, "to", 1)), refuses("no value named 'to'; it takes 'amount'"));
  EXPECT_THAT(with(rebind(adding, "amount", 0.5)), refuses("parameter 'amount' of 'add' takes a value of int32"));
  EXPECT_THAT(with(rebind(adding, "amount", Index{1} << 40)), refuses("cannot hold"));
  EXPECT_THAT(with(rebind(copying, "amount", 1)), refuses("only the event of one launch"));
  EXPECT_THAT(with(rebind(queue.mark(), "amount", 1)), refuses("does not stand for nodes"));
  EXPECT_THAT(a.to_vector(), Each(0));
}

}  // namespace
}  // namespace dc::test
