#include <dotcompute/kernel.hpp>

#include <gtest/gtest.h>

#include <thread>

namespace {

template <class Item>
concept Updatable = requires(Item& cell) { dc::atomic_add(cell, 1); } || requires(Item& cell) {
  dc::atomic_store(cell, 1);
} || requires(Item& cell) { dc::atomic_compare_exchange(cell, 0, 1); };
static_assert(Updatable<int> && !Updatable<const int> && !Updatable<const float>, "a Span<const T> is only read");

TEST(OnTheHost, AGroupIsTheCallerAlone) {
  const dc::Context ctx;
  DC_SHARED float tile[2];
  tile[0] = 2.5F;
  ctx.barrier();
  EXPECT_EQ(dc::group_sum(ctx, tile[0]), 2.5F);
  EXPECT_EQ(dc::group_prefix_sum(ctx, 3), 0);
  EXPECT_EQ(dc::subgroup_inclusive_sum(dc::int2{3, 4}), (dc::int2{3, 4}));
  EXPECT_EQ(dc::subgroup_min(dc::half{1.5F}), 1.5F);
  EXPECT_EQ(dc::subgroup_shuffle_down(7L, 1), 7);
  EXPECT_EQ(dc::subgroup_ballot(true), 1U);
}

TEST(OnTheHost, AtomicsAreAtomic) {
  double sum = 0;
  unsigned highest = 0;
  const auto work = [&] {
    for (unsigned i = 0; i < 20'000; ++i) {
      dc::atomic_add(sum, 1);
      dc::atomic_max(highest, i << 17);
    }
  };
  std::thread other{work};
  work();
  other.join();
  EXPECT_EQ(dc::atomic_load(sum), 40'000);
  EXPECT_EQ(dc::atomic_compare_exchange(highest, 1, 2), 19'999U << 17);
  EXPECT_EQ(dc::atomic_exchange(highest, 6), 19'999U << 17);
  EXPECT_EQ(dc::atomic_xor(highest, 3), 6U);
  EXPECT_EQ(dc::atomic_sub(highest, 6), 5U);
  EXPECT_EQ(highest, ~0U);
}

}  // namespace
