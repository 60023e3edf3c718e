#include "fixture.hpp"

namespace dc::test {
namespace {

class Fusion : public GraphTest {
 protected:
  /// Runs the graph, and returns how many steps it has.
  std::size_t steps_of(const Graph& graph) {
    plan = graph.build();
    queue().run(graph).wait();
    return plan.steps.size();
  }
  std::string reason() const { return plan.unfused.empty() ? "" : plan.unfused.front().reason; }

  GraphPlan plan;
};
DC_TEST_ON_EVERY_BACKEND(Fusion);

TEST_P(Fusion, MakesOneKernelOfAChainAndKeepsWhatIsNotTemporary) {
  auto kept = zeros(1001);
  auto result = zeros(1001);
  const Graph graph{device()};
  auto first = graph.temporary<int>(1001);
  auto second = graph.temporary<int>(1001);
  graph.launch(kernels::add, Grid{1001}, counting(1001), first, 1);
  graph.launch(kernels::add, Grid{1001}, first, kept, 10);
  graph.launch(kernels::add, Grid{1001}, kept, second, 100);
  graph.launch(kernels::add, Grid{1001}, second, second, 1000);
  graph.launch(kernels::subtract, Grid{1001}, second, first, result);
  EXPECT_EQ(steps_of(graph), 1U) << plan.report();
  EXPECT_EQ(plan.vanished, 2U);
  EXPECT_EQ(plan.temporary_bytes, 0U);
  EXPECT_EQ(kept.to_vector(), ramp(1001, 11));
  EXPECT_THAT(result.to_vector(), Each(1110));
}

TEST_P(Fusion, TellsApartTheSameKernelsWiredDifferently) {
  const auto d = runtime().buffer<int>({8, 8});
  const auto e = runtime().buffer<int>({5, 5});
  auto result = zeros(2);
  for (const auto& [subtracted, expected] : {std::pair{e, 35}, {d, 32}}) {
    const Graph graph{device()};
    auto product = graph.temporary<int>(2);
    graph.launch(kernels::multiply, Grid{2}, d, e, product);
    graph.launch(kernels::subtract, Grid{2}, product, subtracted, result);
    EXPECT_EQ(steps_of(graph), 1U);
    EXPECT_THAT(result.to_vector(), Each(expected));
  }
}

TEST_P(Fusion, SplitsAChainOverAThousandBuffers) {
  std::vector<Buffer<int>> inputs;
  auto total = zeros(40);
  const Graph graph{device()};
  for (int i = 0; i < 1000; ++i)
    graph.launch(kernels::subtract, Grid{40}, total, inputs.emplace_back(counting(40, i)), total);
  EXPECT_LE(steps_of(graph), 40U);
  EXPECT_THAT(reason(), HasSubstr("a fusion takes at most"));
  for (int run = 1; run < kRuns; ++run) queue().run(graph);
  EXPECT_EQ(total.to_vector(), ramp(40, -499500 * kRuns, -1000 * kRuns));
}

TEST_P(Fusion, JoinsTheBranchesThatFeedOneKernel) {
  auto result = zeros(50);
  const Graph graph{device()};
  auto left = graph.temporary<int>(50);
  auto right = graph.temporary<int>(50);
  auto filled = zeros(50);
  graph.launch(kernels::add, Grid{50}, counting(50), left, 7);
  fill(graph, filled, 2);
  graph.launch(kernels::add, Grid{50}, filled, right, 1);
  graph.launch(kernels::subtract, Grid{50}, left, right, result);
  EXPECT_EQ(steps_of(graph), 2U) << plan.report();
  EXPECT_EQ(plan.vanished, 2U);
  EXPECT_EQ(result.to_vector(), ramp(50, 4));
}

TEST_P(Fusion, ReadsALargeInputOnceForIndependentKernels) {
  for (const auto& [count, steps] : {std::pair{100, 2U}, {1 << 16, 1U}}) {
    const auto input = counting(count);
    auto one = zeros(count);
    auto other = zeros(count);
    const Graph graph{device()};
    graph.launch(kernels::add, Grid{count}, input, one, 1);
    graph.launch(kernels::add, Grid{count}, input, other, 2);
    EXPECT_EQ(steps_of(graph), steps);
    EXPECT_EQ(one.to_vector(), ramp(count, 1));
    EXPECT_EQ(other.to_vector(), ramp(count, 2));
  }
}

TEST_P(Fusion, LeavesApartWhatOtherItemsWriteOrStillRead) {
  auto values = counting(300).named("values");
  auto other = zeros(300);
  const Graph graph{device()};
  graph.launch(kernels::add, Grid{300}, values, values, 1);
  graph.launch(kernels::mirror, Grid{300}, values, other);
  graph.launch(kernels::add, Grid{300}, other, values, 0);
  EXPECT_EQ(steps_of(graph), 3U);
  EXPECT_THAT(reason(), AllOf(HasSubstr("an item of 'mirror' may read a part of 'values' at "),
                              HasSubstr("kernels.cpp:"), HasSubstr("that another item of 'add' writes")));
  EXPECT_THAT(plan.unfused.back().reason, HasSubstr("an item of 'add' may write a part of 'values'"));
  EXPECT_EQ(values.to_vector(), reversed(ramp(300, 1)));
}

TEST_P(Fusion, CountsInBytesOfTheBufferWhateverTheSlices) {
  for (const auto& [start, offset, steps] : {std::tuple{4, 0, 1U}, {0, 4, 1U}, {3, 0, 2U}, {4, 1, 2U}, {104, 0, 2U}}) {
    auto between = zeros(300);
    auto result = zeros(100);
    const Graph graph{device()};
    graph.launch(kernels::add, Grid{100}, counting(100), between.slice(4, 100), 1);
    graph.launch(kernels::shifted, Grid{100}, between.slice(start, 110), result, Step{offset, 0});
    EXPECT_EQ(steps_of(graph), steps) << start << " " << offset;
    EXPECT_EQ(result.to_vector(), between.slice(start + offset, 100).to_vector());
  }
}

TEST_P(Fusion, WritesNoMoreThanItsMembers) {
  auto values = counting(20);
  auto result = zeros(10);
  const Graph graph{device()};
  graph.launch(kernels::add, Grid{10}, values, values.slice(0, 10), 1);
  graph.launch(kernels::add, Grid{10}, values, result, 1);
  const auto rest = values.slice(10, 10).read();
  EXPECT_EQ(steps_of(graph), 1U);
  EXPECT_EQ(result.to_vector(), ramp(10, 2));
}

TEST_P(Fusion, LeavesApartWhatOtherWorkMustComeBetween) {
  auto a = zeros(20);
  auto b = zeros(20);
  auto c = zeros(20);
  const Graph graph{device()};
  graph.launch(kernels::add, Grid{20}, counting(20), a, 1);
  copy(graph, a, b);
  graph.launch(kernels::multiply, Grid{20}, a, b, c);
  EXPECT_EQ(steps_of(graph), 3U);
  EXPECT_THAT(reason(), HasSubstr("other work must run"));
  EXPECT_EQ(c.get(19), 400);
}

TEST_P(Fusion, FollowsRowsStridesAndLoops) {
  auto image = counting(40 * 40);
  auto result = zeros(40 * 40);
  const Graph rows{device()};
  auto padded = rows.temporary<int>(50 * 40).view(40, 40, Stride{50});
  rows.launch(kernels::add_2d, Grid{40, 40}, image.view(40, 40), padded);
  rows.launch(kernels::add_2d, Grid{40, 40}, padded, image.view(40, 40));
  rows.launch(kernels::transpose, Grid{40, 40}, image.view(40, 40), result.view(40, 40));
  EXPECT_EQ(steps_of(rows), 2U) << plan.report();
  EXPECT_EQ(plan.vanished, 1U);
  EXPECT_THAT(result.slice(0, 3).to_vector(), ElementsAre(2, 42, 82));

  const Graph loops{device()};
  auto triples = loops.temporary<int>(300);
  auto between = loops.temporary<int>(300);
  loops.launch(kernels::rotate_triples, Grid{100}, counting(300), triples);
  loops.launch(kernels::rotate_triples, Grid{100}, triples, between);
  loops.launch(kernels::add_to_rows, Grid{100}, between, result, 3);
  loops.launch(kernels::add_to_rows, Grid{100}, result, result, 2);
  EXPECT_EQ(steps_of(loops), 2U) << plan.report();
  EXPECT_EQ(plan.vanished, 1U);
  EXPECT_THAT(result.slice(0, 6).to_vector(), ElementsAre(2, 2, 3, 6, 4, 7));
}

TEST_P(Fusion, TakesAtomicsUnlessAnotherMemberUsesTheirBuffer) {
  auto counts = zeros(4);
  auto copied = zeros(4);
  const Graph graph{device()};
  auto between = graph.temporary<int>(400);
  graph.launch(kernels::add, Grid{400}, counting(400), between, 1);
  graph.launch(kernels::count, Grid{400}, between, counts);
  graph.launch(kernels::add, Grid{400}, counts, copied, 0);
  EXPECT_EQ(steps_of(graph), 2U) << plan.report();
  EXPECT_EQ(plan.vanished, 1U);
  EXPECT_THAT(copied.to_vector(), Each(100));
}

TEST_P(Fusion, EndsWithAKernelWhoseItemsMeet) {
  auto totals = zeros(4);
  const Graph graph{device()};
  auto between = graph.temporary<int>(256);
  graph.launch(kernels::add, Grid{256}, counting(256), between, 1);
  graph.launch(kernels::group_totals, Grid{256}.group(64), between, totals);
  graph.launch(kernels::add, Grid{256}, totals, totals, 0);
  EXPECT_EQ(steps_of(graph), 2U) << plan.report();
  EXPECT_EQ(plan.vanished, 1U);
  EXPECT_THAT(reason(), HasSubstr("it can only be the last"));
  EXPECT_THAT(totals.to_vector(), ElementsAre(2080, 6176, 10272, 14368));
}

TEST_P(Fusion, KeepsTheGroupThatAKernelCanSee) {
  const auto record = [&](const Recorder& work, Buffer<int> values) {
    work.launch(kernels::add, Grid{960}.group(8), values, values, 1);
    work.launch(kernels::add_local_id, Grid{960}, values);
    work.launch(kernels::add_local_id, Grid{960}.group(3), values);
    work.launch(kernels::add_local_id, Grid{960}.group(3), values);
    return values;
  };
  const Graph graph{device()};
  const Buffer<int> fused = record(graph, zeros(960));
  EXPECT_EQ(steps_of(graph), 2U);
  EXPECT_THAT(reason(), HasSubstr("depend on their groups"));
  EXPECT_EQ(fused.to_vector(), record(queue(), zeros(960)).to_vector());
}

TEST_P(Fusion, LetsAnItemThatTrapsGoOnInTheNextKernel) {
  auto values = counting(10);
  auto passed = zeros(10);
  auto result = zeros(10);
  const Graph graph{device()};
  graph.launch(kernels::below, Grid{10}, values, passed, 100);
  graph.launch(kernels::add, Grid{10}, passed, passed, -1);
  graph.launch(kernels::below, Grid{10}, values, passed, 9);
  graph.launch(kernels::add, Grid{10}, passed, result, 5);
  const auto error = caught<KernelError>([&] { steps_of(graph); });
  EXPECT_THAT(plan.steps, SizeIs(1));
  EXPECT_EQ(error.kernel(), "below");
  EXPECT_EQ(error.item().x, 9);
  EXPECT_THAT(error.location(), HasSubstr("kernels.cpp:"));
  EXPECT_THAT(result.to_vector(), ElementsAre(6, 6, 6, 6, 6, 6, 6, 6, 6, 5));
}

TEST_P(Fusion, RoundsBetweenKernelsAsMemoryDoes) {
  auto result = runtime().buffer<float>(64);
  const Graph graph{device()};
  auto product = graph.temporary<float>(64);
  graph.launch(kernels::scale, Grid{64}, runtime().buffer(std::vector(64, 0.1F)), product, 10.F);
  graph.launch(kernels::offset, Grid{64}, product, result, -1.F);
  EXPECT_EQ(steps_of(graph), 1U);
  EXPECT_THAT(result.to_vector(), Each(0.F));  // One rounding would leave 1.5e-8.
}

TEST_P(Fusion, IsBuiltOnceForAllSizesAndNumbers) {
  std::uint64_t misses = 0;
  for (const int count : {100, 777}) {
    auto values = counting(count);
    const Graph graph{device()};
    graph.launch(kernels::add, Grid{count}, values, values, count + 1);
    graph.launch(kernels::multiply, Grid{count}, values, values, values);
    misses = runtime().cache_statistics().misses;
    EXPECT_EQ(steps_of(graph), 1U);
    EXPECT_EQ(values.get(1), (count + 2) * (count + 2));
  }
  EXPECT_EQ(runtime().cache_statistics().misses, misses);
}

}  // namespace
}  // namespace dc::test
