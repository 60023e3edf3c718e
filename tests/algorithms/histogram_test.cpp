#include <numeric>

#include "algorithms/data.hpp"

namespace dc::test {
namespace {

class HistogramTest : public AlgorithmTest {
 protected:
  template <class T, class... Bounds>
  std::vector<std::uint32_t> counts_of(const std::vector<T>& values, std::size_t bins, Bounds... bounds) {
    auto counts = buffer_of(std::vector<std::uint32_t>(bins, 99));
    histogram(queue(), buffer_of(values), counts, bounds...);
    return counts.to_vector();
  }

  template <class T, class Low, class High>
  void expect_exact(const std::vector<T>& values, std::size_t bins, Low low, High high) {
    std::vector<std::uint32_t> expected(bins);
    for (const __int128_t value : values) {
      if (value >= low && value < high) ++expected[(value - low) * bins / (__int128_t{high} - low)];
    }
    EXPECT_TRUE(same_bits(counts_of(values, bins, low, high), expected)) << low << " to " << high;
  }
};

class CommonHistogram : public HistogramTest {};
DC_TEST_ON_EVERY_DEVICE(CommonHistogram);
class Histogram : public HistogramTest {};
DC_TEST_ON_EVERY_BACKEND(Histogram);

TEST_P(CommonHistogram, BinsIntegersExactly) {
  for (const std::size_t length : {0, 1, 1000, 40001}) expect_exact(small_values<int>(length, -60, 1100), 7, -50, 1000);
  for (const std::size_t bins : {1, 4096, 4097, 10000}) expect_exact(small_values<int>(30000, -9, 5000), bins, 0, 4999);
  expect_exact(any_values<int>(30000), 1000, std::numeric_limits<int>::min(), std::int64_t{1} << 31);
  EXPECT_THAT(counts_of<int>({0, 2, 2, -1, 3}, 3), ElementsAre(1, 0, 2));
}

TEST_P(CommonHistogram, LeavesOutRealNumbersBeyondItsBounds) {
  const float last = std::nextafter(1.0F, 0.0F);
  EXPECT_THAT(counts_of<float>({-1, -0.0F, 0, 0.49F, 0.5F, last, 1, -1.01F, kNan, kInf}, 4, -1, 1),
              ElementsAre(1, 0, 3, 2));
  EXPECT_THAT(counts_of<float>({-3e38F, -1e37F, 2e38F}, 2, -3e38, 3e38), ElementsAre(2, 1));
}

TEST_P(Histogram, PutsARealNumberOnAnEdgeIntoTheBinAbove) {
  for (const int width : {55, 41, 7}) {
    std::vector<float> values(10 * width);
    std::iota(values.begin(), values.end(), 0.0F);
    EXPECT_THAT(counts_of(values, 10, 0, values.size()), Each(width));
  }
}

TEST_P(Histogram, BinsTheLongestRangesExactly) {
  constexpr auto kMost = std::numeric_limits<std::int64_t>::max();
  std::vector<std::int64_t> values = any_values<std::int64_t>(3000);
  for (int bin = 1; bin < 7; ++bin) {
    const auto edge = static_cast<std::int64_t>(__int128_t{kMost} * 2 * bin / 7 - kMost);
    values.insert(values.end(), {edge - 1, edge, edge + 1});
  }
  expect_exact(values, 7, -kMost, kMost);
  expect_exact(any_values<std::uint8_t>(3000), 256, 0, 256);
}

TEST_P(Histogram, RefusesBinsThatMakeNoSense) {
  EXPECT_THAT([&] { counts_of<float>({1}, 0, 0, 1); }, refuses("holds 0 elements but it needs at least 1"));
  EXPECT_THAT([&] { counts_of<float>({1}, 2, 1, 1); }, refuses("from 1 to 1, but the first bound must be the lower"));
  EXPECT_THAT([&] { counts_of<float>({1}, 2, 0, kInf); }, refuses("must be finite"));
  EXPECT_THAT([&] { counts_of<int>({1}, 2, 5, -5); }, refuses("from 5 to -5"));
  EXPECT_THAT([&] { counts_of<std::uint64_t>({1}, 2, -5, 5); }, refuses("beyond what uint64 holds"));
}

}  // namespace
}  // namespace dc::test
