/// That variants have the code which makes them quick. tests/tiers checks their results.
#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include "compiler/compile.hpp"
#include "compiler/targets/target.hpp"

namespace dc::compiler {
namespace {

using ::testing::Contains;
using ::testing::Each;
using ::testing::Field;
using ::testing::Not;
using Sides = std::array<std::uint32_t, 3>;
namespace fact = bundle::fact;

/// A kernel of `in`, `out` and an `int n`, for a square grid of that side in groups of 16 x 16. Its buffers are large,
/// aligned and apart.
class SquareKernel {
 public:
  explicit SquareKernel(const std::string& body, std::uint64_t n = 1024) {
    std::string log;
    bundle_ = compile(
                  "#include <dotcompute/kernel.hpp>\nDC_KERNEL void k(dc::Context ctx, dc::Span<const float> in, "
                  "dc::Span<float> out, int n) {\nconst int x = ctx.global_id.x, y = ctx.global_id.y;\n" +
                      body + "}",
                  {}, false, log)
                  .bundle;
    const Signature& signature = bundle_.kernels[0].signature;
    for (const std::uint64_t side :
         std::initializer_list<std::uint64_t>{n, n, 1, 16, 16, 1, 0, fact::kLarge, fact::kLarge}) {
      assumptions.push_back(bundle::Bits::exactly(side));
    }
    assumptions.resize(fact::count(signature));
    assumptions[fact::scalars(signature) + signature.parameters[2].offset / 8] = {0xFFFFFFFF, n};
  }

  bundle::VariantPlan plan() const {
    return plan_image(bundle_, {.target = "sm_80", .kernel = "k", .variant = {{assumptions, {}}}});
  }

  /// How often the assembly has `word`.
  int count(const std::string& word, const bundle::Tuning& tuning, const std::string& target = "sm_80") const {
    std::string log;
    const ImageRequest request{
        .target = target, .kernel = "k", .assembly = true, .variant = {{plan().assumptions, tuning}}};
    const std::string code = build_image(bundle_, request, log).code;
    int found = 0;
    for (auto at = code.find(word); at != std::string::npos; at = code.find(word, at + 1)) ++found;
    return found;
  }

  bundle::Assumptions assumptions;

 private:
  bundle::Bundle bundle_;
};

constexpr bundle::Tuning kFourByFour{{4, 4, 1}, {16, 16, 1}};

TEST(Variants, NeighboursShareTheirLoadsAndMoveSixteenBytes) {
  const SquareKernel kernel{"out[y * n + x] = in[y * n + x] + in[(y + 1) * n + x] + in[(y + 2) * n + x];"};
  EXPECT_EQ(kernel.count("ld.global", kFourByFour), 6);
  EXPECT_EQ(kernel.count("ld.global.nc.v4.f32", kFourByFour), 6);
  EXPECT_EQ(kernel.count("st.global.v4.f32", kFourByFour), 4);
}

TEST(Variants, KeepAnAtomicLoadOfAnInputFromTheReadOnlyCache) {
  const SquareKernel kernel{"out[y * n + x] = dc::atomic_load(in[y * n + x]);"};
  EXPECT_EQ(kernel.count("ld.volatile.global", {{1, 1, 1}, {16, 16, 1}}), 1);
}

TEST(Variants, AssumeOnlyWhatTheyAreTold) {
  SquareKernel kernel{"out[y * n + x] = in[y * n + x] * 2;"};
  kernel.assumptions[fact::kOverlap] = {};
  kernel.assumptions[fact::kBindings + 1] = {fact::kLong | 7, 0};
  EXPECT_EQ(kernel.count("ld.global.v4.f32", kFourByFour), 4);
  EXPECT_EQ(kernel.count("st.global.v2.f32", kFourByFour), 8);
}

TEST(Variants, TheInteriorKeepsItsWideAccessesBehindATestOfTheBoundary) {
  const SquareKernel kernel{"if (x > 0 && y > 0) out[y * n + x] = in[(y - 1) * n + x]; else out[y * n + x] = 0;"};
  EXPECT_EQ(kernel.count("st.global.v4.f32", kFourByFour), 4);
}

TEST(Variants, ClampsAndRemaindersLeaveTheInterior) {
  const SquareKernel clamped{"out[y * n + x] = in[dc::min(y + 1, n - 1) * n + dc::max(x - 4, 0)];"};
  EXPECT_EQ(clamped.count("ld.global.nc.v4.f32", kFourByFour), 4);
  const SquareKernel wrapped{"out[y * n + x] = in[(y + 1) % n * n + (x + n - 4) % n];", 1200};
  EXPECT_EQ(wrapped.count("ld.global.nc.v4.f32", kFourByFour), 4);
}

TEST(Variants, ALoopIsSharedAndSoIsABarrier) {
  const SquareKernel kernel{R"(
    DC_SHARED float tile[16][16];
    float sum = 0;
    for (int k = 0; k < n; k += 16) {
      tile[ctx.local_id.y][ctx.local_id.x] = in[y * n + k + ctx.local_id.x];
      ctx.barrier();
      sum += tile[ctx.local_id.y][3];
      ctx.barrier();
    }
    out[y * n + x] = sum;)"};
  const bundle::Tuning row{{4, 1, 1}, {4, 16, 1}};
  EXPECT_GT(kernel.count("bar.sync", row), 0);
  EXPECT_EQ(kernel.count("ld.shared", row) * 2, kernel.count("bar.sync", row));
  EXPECT_EQ(kernel.count("st.shared.v4", row) * 2, kernel.count("bar.sync", row));
}

TEST(Variants, AGroupThatIsSeenIsNotTuned) {
  const bundle::VariantPlan plan = SquareKernel{"out[y * n + x] = ctx.local_id.x;"}.plan();
  EXPECT_GT(plan.candidates.size(), 1);
  for (const bundle::Tuning& each : plan.candidates) {
    EXPECT_EQ((Sides{each.items[0] * each.group[0], each.items[1] * each.group[1], each.group[2]}), (Sides{16, 16, 1}));
  }
  EXPECT_EQ(SquareKernel{"out[y * n + x] = 1;"}.plan().assumptions[fact::kGroup].mask, 0);
}

TEST(Variants, ItemsThatMayWaitForEachOtherKeepAThreadEach) {
  const auto is_single = Field(&bundle::Tuning::items, Sides{1, 1, 1});
  EXPECT_THAT(SquareKernel{"while (dc::atomic_exchange(out[0], 1.0f) != 0) {} dc::atomic_store(out[0], 0.0f);"}
                  .plan()
                  .candidates,
              Each(is_single));
  EXPECT_THAT(SquareKernel{"if (in[y * n + x] > 0) return; ctx.barrier(); out[y * n + x] = 1;"}.plan().candidates,
              Each(is_single));
  EXPECT_THAT(SquareKernel{"dc::atomic_add(out[0], in[x]);"}.plan().candidates, Contains(Not(is_single)));
}

TEST(Variants, NoThreadGetsItemsOnBothSidesOfAReturnBeforeABarrier) {
  const auto candidates =
      SquareKernel{"if (ctx.local_id.y >= 4) return; ctx.barrier(); out[y * n + x] = 1;"}.plan().candidates;
  EXPECT_THAT(candidates, Contains(Field(&bundle::Tuning::items, Sides{1, 4, 1})));
  EXPECT_THAT(candidates, Not(Contains(Field(&bundle::Tuning::items, Sides{1, 8, 1}))));
}

TEST(Variants, SixtyFourLanesCanStoreToOnePlace) {
  const bundle::Tuning widest{.group = {64, 1, 1}, .registers = 4};
  EXPECT_GT(SquareKernel{"if (in[x] > 0) out[y] = in[x];"}.count("lzcnt", widest, "avx512"), 0);
}

TEST(Variants, OnlyAnOutputThatIsNeverReadGoesPastTheCaches) {
  const bundle::Tuning streaming{.group = {64, 1, 1}, .streams = true};
  EXPECT_GT(SquareKernel{"out[y * n + x] = in[x];"}.count("vmovnt", streaming, "avx2"), 0);
  EXPECT_EQ(SquareKernel{"out[y * n + x] += in[x];"}.count("vmovnt", streaming, "avx2"), 0);
}

}  // namespace
}  // namespace dc::compiler
