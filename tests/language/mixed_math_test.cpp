#include <dotcompute/kernel.hpp>

#include <gtest/gtest.h>

#include <cstdint>
#include <type_traits>

namespace dc::test {
namespace {

static_assert(std::is_same_v<Index, std::int64_t>);

TEST(MixedTypes, IntegersCompareByValue) {
  EXPECT_EQ(dc::min(-1, 1U), -1);
  EXPECT_EQ(dc::max(-1, 1U), 1U);
  EXPECT_EQ(dc::min(UINT32_MAX, 5), 5);
  EXPECT_EQ(dc::min(UINT64_MAX, Index{-3}), -3);
  EXPECT_EQ(dc::max(UINT64_MAX, Index{-3}), UINT64_MAX);
  EXPECT_EQ(dc::clamp(Index{-7}, 0, std::size_t{9}), 0);
  EXPECT_EQ(dc::clamp(300, std::uint8_t{0}, std::uint8_t{255}), 255);
}

TEST(MixedTypes, ResultsHaveTheTypesThatCmathGives) {
  static_assert(std::is_same_v<decltype(dc::sqrt(4.0F)), float>);
  static_assert(std::is_same_v<decltype(dc::sqrt(4)), double>);
  static_assert(std::is_same_v<decltype(dc::pow(2.0F, 2.0)), double>);
  static_assert(std::is_same_v<decltype(dc::max(1.5F, 0)), float>);
  static_assert(std::is_same_v<decltype(dc::min(1, 2)), int>);
  EXPECT_EQ(dc::max(-1.5F, 0), 0);
  EXPECT_EQ(dc::min(-1.5F, 2U), -1.5F);
  EXPECT_EQ(dc::rsqrt(4), 0.5);
}

}  // namespace
}  // namespace dc::test
