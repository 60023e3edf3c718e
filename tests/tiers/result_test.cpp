/// What variants must keep, where random kernels would not come upon it.
#include <cmath>
#include <numeric>

#include "tier_test.hpp"

namespace dc::test {
namespace {

using ::testing::AllOf;
using ::testing::Each;
using ::testing::HasSubstr;
using ::testing::ThrowsMessage;

class TierResults : public TierTest {
 protected:
  void SetUp() override {
    TierTest::SetUp();
    const bool is_slow = GetParam().backend == "opencl" || GetParam().backend == "metal";
    if (is_slow && !IsSkipped()) use({.mode = Tiering::Immediate, .max_candidates = 2});
  }
};
DC_TEST_ON_EVERY_BACKEND(TierResults);

constexpr const char* kCount = R"(
  DC_KERNEL void count(dc::Context ctx, dc::Span2D<int> cells) { ++cells(ctx.global_id.y, ctx.global_id.x); })";

TEST_P(TierResults, EveryLaunchRunsEveryItemOnce) {
  const Kernel kernel = compile(kCount);
  auto cells = runtime().buffer<int>(45 * 77);
  int launches = 0;
  until_settled(kernel, [&] {
    queue().launch(kernel, Grid{77, 45}, cells.view(45, 77));
    ++launches;
  });
  EXPECT_GT(launches, 4);
  EXPECT_THAT(cells.to_vector(), Each(launches));
}

TEST_P(TierResults, ALaunchThatBreaksAnAssumptionGetsOtherCode) {
  use({.mode = Tiering::Background, .hot_time = std::chrono::hours{1}, .max_candidates = 1});
  const Kernel kernel = compile(R"(
    DC_KERNEL void again(dc::Context ctx, dc::Span<const int> from, dc::Span<int> to, int step) {
      const auto i = ctx.global_id.x;
      if (i >= to.size()) return;
      to[i] = from[i] + step;
      to[i] += from[i];
    })");
  const auto run = [&](Index grid, Index from, Index to, Index count, int step) {
    std::vector<int> expected(4096);
    std::iota(expected.begin(), expected.end(), 0);
    auto memory = runtime().buffer<int>(expected);
    queue().launch(kernel, Grid{grid}, memory.slice(from, count), memory.slice(to, count), step);
    for (Index i = 0; i < std::min(grid, count); ++i) {
      expected[to + i] = expected[from + i] + step;
      expected[to + i] += expected[from + i];
    }
    EXPECT_EQ(memory.to_vector(), expected) << grid << " " << from << " " << to << " " << count << " " << step;
  };
  kernel.specialize(device());
  run(1024, 0, 2048, 1024, 3);
  ASSERT_TRUE(is_settled(kernel));
  EXPECT_THAT(kernel.variants(device())[0].assumptions,
              AllOf(HasSubstr("grid 1024"), HasSubstr("to.size() = 1024"), HasSubstr("step = 3")));
  run(1024, 0, 2048, 1024, 4);
  run(1024, 0, 2048, 1000, 3);
  run(1020, 0, 2048, 1024, 3);
  run(1024, 1, 2048, 1024, 3);
  run(1024, 0, 2049, 1024, 3);
  run(1024, 2048, 2048, 1024, 3);
  EXPECT_EQ(kernel.variants(device()).size(), 1);
}

TEST_P(TierResults, AnArgumentThatOverflowsGivesWhatTheHardwareDoes) {
  for (const char* overflow : {"1u << n", "unsigned(int(1e30f * n))", "__builtin_clz(n - 32)"}) {
    const Kernel kernel = compile(std::string{"DC_KERNEL void odd(dc::Context ctx, dc::Span<unsigned> out, int n) {"
                                              "out[ctx.global_id.x] = ctx.global_id.x + 5 + (("} +
                                  overflow + ") > 7); }");
    const auto run = [&](const Queue& on) {
      auto out = on.buffer<unsigned>(256);
      on.launch(kernel, Grid{256}, out, 32);
      return out.to_vector();
    };
    const std::vector<unsigned> expected = run(generic_queue());
    until_settled(kernel, [&] { EXPECT_EQ(run(queue()), expected) << overflow; });
  }
}

TEST_P(TierResults, ATieOfZerosKeepsItsSign) {
  if (GetParam().backend == "opencl" || GetParam().backend == "metal") GTEST_SKIP() << "that is up to the driver";
  const Kernel kernel = compile(R"(
    #include <initializer_list>
    DC_KERNEL void tie(dc::Context ctx, dc::Span<const float> in, dc::Span<unsigned> out, int zero) {
      const float own = in[ctx.global_id.x];
      unsigned signs = 0;
      for (const float each : {dc::fmin(own, float(zero)), dc::fmin(float(zero), own), dc::fmax(own, float(zero)),
                               dc::fmax(float(zero), own), dc::fmin(-float(zero), own), dc::fmax(float(zero), -float(zero))}) {
        signs = 2 * signs + (dc::bit_cast<unsigned>(each) >> 31);
      }
      out[ctx.global_id.x] = signs;
    })");
  const auto run = [&](const Queue& on) {
    std::vector<float> zeros(256, -0.0f);
    std::fill_n(zeros.begin(), 100, 0.0f);
    std::vector<unsigned> signs(256);
    on.launch(kernel, Grid{256}, zeros, signs, 0);
    return signs;
  };
  const std::vector<unsigned> expected = run(generic_queue());
  until_settled(kernel, [&] { EXPECT_EQ(run(queue()), expected); });
}

TEST_P(TierResults, ATrapNamesItsItem) {
  const Kernel kernel = compile(R"(
    #include <cassert>
    DC_KERNEL void check(dc::Context ctx, dc::Span2D<const int> cells, dc::Span2D<int> seen) {
      assert(cells(ctx.global_id.y, ctx.global_id.x) == 0);
      seen(ctx.global_id.y, ctx.global_id.x) = 1;
    })");
  std::vector<int> cells(32 * 64);
  cells[13 * 64 + 22] = 1;
  const auto bad = runtime().buffer<int>(cells);
  until_settled(kernel, [&] {
    auto seen = runtime().buffer<int>(cells.size());
    EXPECT_THAT([&] { queue().launch(kernel, Grid{64, 32}, bad.view(32, 64), seen.view(32, 64)).wait(); },
                ThrowsMessage<KernelError>(HasSubstr("(22, 13")));
    const std::vector<int> marks = seen.to_vector();
    EXPECT_EQ(std::reduce(marks.begin(), marks.end()), std::ssize(cells) - 1);
  });
}

TEST_P(TierResults, AKernelThatSeesItsGroupKeepsIt) {
  const Kernel kernel = compile(R"(
    DC_KERNEL void place(dc::Context ctx, dc::Span<int> out) {
      out[ctx.global_id.x] = ((ctx.group_count.x * 100 + ctx.group_id.x) * 100 + ctx.group_size.x) * 100 + ctx.local_id.x;
    })");
  std::vector<int> expected(1001);
  for (int i = 0; i < 1001; ++i) expected[i] = ((21 * 100 + i / 48) * 100 + 48) * 100 + i % 48;
  until_settled(kernel, [&] {
    auto out = runtime().buffer<int>(1001);
    queue().launch(kernel, Grid{1001}.group(48), out);
    EXPECT_EQ(out.to_vector(), expected);
  });
}

TEST_P(TierResults, MetalSourceKeepsItsSmallerGroupsAtTheEdge) {
  CompileOptions metal;
  metal.name = "mirror.metal";
  const Kernel kernel = runtime()
                            .compile(R"(
    kernel void mirror(device int* out, uint i [[thread_position_in_grid]], uint me [[thread_position_in_threadgroup]],
                       uint size [[threads_per_threadgroup]]) {
      threadgroup int seen[64];
      seen[me] = i;
      threadgroup_barrier(metal::mem_flags::mem_threadgroup);
      out[i] = seen[size - 1 - me];
    })",
                                     metal)
                            .kernel("mirror");
  for (const int count : {256, 277}) {
    std::vector<int> expected(count);
    for (int i = 0; i < count; ++i) expected[i] = std::min(i / 64 * 64 + 64, count) - 1 - i % 64;
    until_settled(kernel, [&] {
      auto out = runtime().buffer<int>(count);
      queue().launch(kernel, Grid{count}.group(64), out);
      EXPECT_EQ(out.to_vector(), expected);
    });
  }
}

TEST_P(TierResults, AGraphIsTunedByItsRuns) {
  use({.hot_time = {}, .max_candidates = 2});
  const Kernel kernel = compile(kCount);
  auto cells = runtime().buffer<int>(45 * 77);
  Graph graph{device()};
  graph.launch(kernel, Grid{77, 45}, cells.view(45, 77));
  auto copied = runtime().buffer<int>(cells.size());
  copy(graph, cells, copied);
  int runs = 0;
  const auto run = [&] {
    queue().run(graph);
    ++runs;
  };
  until_settled(kernel, run);
  for (int more = 0; more < 3; ++more) run();
  EXPECT_THAT(copied.to_vector(), Each(runs));
}

TEST_P(TierResults, LargeOutputsAreWholeWhereverTheyStart) {
  if (GetParam().name != "cpu") GTEST_SKIP() << "only a CPU streams its stores";
  const Kernel kernel = compile(R"(
    DC_KERNEL void turn(dc::Context ctx, dc::Span<int> out, dc::Span<int> turned, int n) {
      const int x = ctx.global_id.x, y = ctx.global_id.y;
      out[y * n + x] = y * n + x;
      turned[x * n + y] = y * n + x;
    })");
  constexpr int kSide = 2064;
  auto out = runtime().buffer<int>(kSide * kSide + 1);
  auto turned = runtime().buffer<int>(kSide * kSide + 1);
  for (const int start : {0, 1}) {
    until_settled(kernel, [&] {
      fill(queue(), out, -1);
      fill(queue(), turned, -1);
      queue().launch(kernel, Grid{kSide, kSide}, out.slice(start, kSide * kSide), turned.slice(start, kSide * kSide),
                     kSide);
      const auto straight = out.read();
      const auto across = turned.read();
      int wrong = 0;
      for (int i = 0; i < kSide * kSide; ++i) {
        wrong += straight[start + i] != i || across[start + i] != i % kSide * kSide + i / kSide ? 1 : 0;
      }
      EXPECT_EQ(wrong, 0);
    });
  }
}

TEST_P(TierResults, RootsAndReciprocalsOfEveryFloatKeepTheirBits) {
  const std::string& target = device().info().targets.front();
  if (GetParam().name != "cuda" && (GetParam().name != "cpu" || !target.ends_with("avx512"))) {
    GTEST_SKIP() << "only variants for CUDA and AVX-512 compute them in their own way";
  }
  // A sum for each item, so that one wrong result shows.
  const Kernel kernel = compile(R"(
    DC_KERNEL void roots(dc::Context ctx, dc::Span<unsigned> sums, int count) {
      const auto bits = [](float value) { return __builtin_bit_cast(unsigned, value); };
      unsigned sum = 0;
      for (int k = 0; k < count; ++k) {
        const unsigned pattern = k * unsigned(ctx.grid_size.x) + unsigned(ctx.global_id.x);
        const auto number = [&](unsigned step) { return __builtin_bit_cast(float, pattern + step); };
        sum = sum * 31 + bits(dc::sqrt(number(0)));
        sum = sum * 31 + bits(1.0f / number(1));
        sum = sum * 31 + bits(1.0f / dc::sqrt(number(2)));
      }
      sums[ctx.global_id.x] = sum;
    })");
  const auto run = [&](const Queue& on) {
    auto sums = on.buffer<unsigned>(1 << 20);
    on.launch(kernel, Grid{1 << 20}, sums, 1 << 12);
    return sums.to_vector();
  };
  const std::vector<unsigned> expected = run(generic_queue());
  // The generic code takes the first turn, and then each candidate.
  const int turns = GetParam().name == "cuda" ? 11 : 5;
  for (int turn = 0; turn < turns; ++turn) EXPECT_TRUE(run(queue()) == expected) << "in turn " << turn;
}

}  // namespace
}  // namespace dc::test
