#include <algorithm>
#include <array>
#include <numeric>

#include "algorithms/data.hpp"

namespace dc::test {
namespace {

using enum SortOrder;

template <class Key>
std::vector<unsigned> sorted_places(const std::vector<Key>& keys, SortOrder order) {
  std::vector<unsigned> places(keys.size());
  std::iota(places.begin(), places.end(), 0);
  std::ranges::stable_sort(places,
                           [&, at = keys.data()](unsigned a, unsigned b) { return sorts_before(at[a], at[b], order); });
  return places;
}

template <class T>
std::vector<T> picked(const std::vector<T>& values, const std::vector<unsigned>& places) {
  std::vector<T> result;
  result.reserve(places.size());
  for (const unsigned place : places) result.push_back(values[place]);
  return result;
}

class SortTest : public AlgorithmTest {
 protected:
  template <class Key>
  void expect_sorted(const std::vector<Key>& keys, SortOrder order) {
    auto sorted = buffer_of(keys);
    sort(queue(), sorted, order);
    EXPECT_TRUE(same_bits(sorted.to_vector(), picked(keys, sorted_places(keys, order))));
  }

  template <class Key, class Value>
  void expect_sorted(const std::vector<Key>& keys, const std::vector<Value>& values, SortOrder order) {
    auto sorted = buffer_of(keys);
    auto moved = buffer_of(values);
    sort(queue(), sorted, moved, order);
    const std::vector<unsigned> places = sorted_places(keys, order);
    EXPECT_TRUE(same_bits(sorted.to_vector(), picked(keys, places)));
    EXPECT_TRUE(same_bits(moved.to_vector(), picked(values, places)));
  }

  template <class Key>
  void expect_top(const std::vector<Key>& keys, std::initializer_list<std::size_t> ks, SortOrder order) {
    const std::vector<unsigned> all = sorted_places(keys, order);
    for (const std::size_t k : ks) {
      auto best = runtime().buffer<Key>(k);
      auto indices = runtime().buffer<Index>(k);
      top_k(queue(), buffer_of(keys), best, indices, order);
      const std::vector<unsigned> places(all.begin(), all.begin() + static_cast<std::ptrdiff_t>(k));
      EXPECT_TRUE(same_bits(best.to_vector(), picked(keys, places)));
      EXPECT_TRUE(same_bits(indices.to_vector(), std::vector<Index>(places.begin(), places.end())));
    }
  }
};

class CommonSort : public SortTest {};
DC_TEST_ON_EVERY_DEVICE(CommonSort);
class Sort : public SortTest {};
DC_TEST_ON_EVERY_BACKEND(Sort);

TEST_P(CommonSort, OrdersFloatsOfAnyLengthWithNansLast) {
  for (const std::size_t length : {0, 1, 33, 5120, 5121, 40001}) expect_sorted(any_values<float>(length), Ascending);
  expect_sorted(any_values<float>(11000), Descending);
  auto few = buffer_of<float>({5, kNan, 4});
  sort(queue(), few);
  EXPECT_TRUE(same_bits(few.to_vector(), {4, 5, kNan}));
  for (const SortOrder order : {Ascending, Descending}) {
    expect_sorted<float>({0.0F, -kNan, -0.0F, kInf, kNan, 0.0F, -kInf, -0.0F}, order);
  }
}

TEST_P(CommonSort, KeepsTheOrderOfEqualKeys) {
  for (const SortOrder order : {Ascending, Descending}) {
    expect_sorted(small_values<int>(20001, -300, 300), any_values<float>(20001), order);
  }
}

TEST_P(CommonSort, LeavesWhatLiesBeyondACountOnTheDevice) {
  std::vector<float> keys = small_values<float>(20000, -1000, 1000);
  auto sorted = buffer_of(keys);
  sort(queue(), first_of(sorted, 7000));
  std::sort(keys.begin(), keys.begin() + 7000);
  EXPECT_TRUE(same_bits(sorted.to_vector(), keys));
}

TEST_P(CommonSort, FindsTheTopK) {
  expect_top(any_values<float>(3), {0, 1, 3}, Descending);
  expect_top(any_values<float>(1500), {1, 512, 513}, Ascending);
  expect_top(small_values<float>(140001, -500, 500), {100, 512}, Descending);
  std::vector<float> rising(40000);
  std::iota(rising.begin(), rising.end(), 0.0F);
  expect_top(rising, {7}, Descending);
}

TEST_P(CommonSort, MarksTheTopKThatACountLeavesEmpty) {
  auto values = buffer_of(std::vector(1000, 1.0F));
  for (const int k : {3, 600}) {
    auto best = runtime().buffer<float>(k);
    auto indices = runtime().buffer<Index>(k);
    top_k(queue(), first_of(values, 2), best, indices);
    EXPECT_THAT(indices.slice(0, 3).to_vector(), ElementsAre(0, 1, -1));
  }
}

TEST_P(Sort, OrdersMoreTilesThanThereAreGroups) {
  if (GetParam().name != "cuda" && GetParam().name != "discrete") GTEST_SKIP() << "only some GPUs get there quickly";
  const std::size_t length = 130000 * std::size_t{device().info().compute_units};
  const std::vector<std::uint16_t> keys = any_values<std::uint16_t>(length);
  auto sorted = buffer_of(keys);
  sort(queue(), sorted);
  std::vector<std::size_t> counts(1 << 16);
  for (const std::uint16_t key : keys) ++counts[key];
  std::vector<std::uint16_t> expected;
  for (std::size_t key = 0; key < counts.size(); ++key) expected.insert(expected.end(), counts[key], key);
  EXPECT_TRUE(sorted.to_vector() == expected);
}

TEST_P(Sort, TakesKeysAndValuesOfOtherTypes) {
  expect_sorted(any_values<double>(6000), Descending);  // Also where there is no arithmetic on them.
  expect_sorted(any_values<std::int8_t>(6000), any_values<std::int64_t>(6000), Ascending);
  std::vector<std::array<int, 3>> wide(3000);
  for (std::size_t i = 0; i < wide.size(); ++i) wide[i] = {static_cast<int>(i), 1, 2};
  expect_sorted(any_values<half>(3000), wide, Ascending);
  expect_top(any_values<std::int64_t>(6000), {20}, Ascending);
}

TEST_P(Sort, RefusesBuffersThatDoNotFit) {
  auto keys = runtime().buffer<int>(8).named("keys");
  auto few = runtime().buffer<int>(4).named("few");
  EXPECT_THAT([&] { sort(queue(), keys, few); }, refuses("sort: 'few' holds 4 elements but the keys are 8"));
  EXPECT_THAT([&] { sort(queue(), keys, keys); }, refuses("overlap in 'keys'"));
  EXPECT_THAT([&] { top_k(queue(), few, keys); },
              refuses("top_k: 'few' holds 4 elements but the destination asks for 8"));
  auto vast = runtime().buffer<std::uint8_t>(Index{1} << 32, uninitialized);
  EXPECT_THAT([&] { sort(queue(), vast); }, refuses("4294967296 rows, but it takes at most 4000000000"));
}

}  // namespace
}  // namespace dc::test
