#include <algorithm>
#include <array>

#include "algorithms/data.hpp"

namespace dc::test {
namespace {

class SelectTest : public AlgorithmTest {
 protected:
  template <class T, class Values, class Test>
  std::vector<T> selected(const Values& values, std::size_t room, const Test& test) {
    auto results = runtime().buffer<T>(room, uninitialized);
    auto count = buffer_of<Index>({-1});
    copy_if(queue(), values, results, count, test);
    return results.slice(0, count.get(0)).to_vector();
  }

  template <class T, class Flag>
  void expect_flagged(const std::vector<T>& values, const std::vector<Flag>& flags) {
    std::vector<T> expected;
    for (std::size_t i = 0; i < values.size(); ++i) {
      if (flags[i] != 0) expected.push_back(values[i]);
    }
    EXPECT_TRUE(same_bits(selected<T>(buffer_of(values), values.size(), buffer_of(flags)), expected));
  }
};

class CommonSelect : public SelectTest {};
DC_TEST_ON_EVERY_DEVICE(CommonSelect);
class Select : public SelectTest {};
DC_TEST_ON_EVERY_BACKEND(Select);

TEST_P(CommonSelect, KeepsFlaggedValuesInOrder) {
  for (const std::size_t length : kLengths) {
    expect_flagged(any_values<float>(length), small_values<std::uint8_t>(length, 0, 2));
  }
  for (const std::uint8_t flag : {0, 1}) expect_flagged(any_values<float>(40000), std::vector(40000, flag));
}

TEST_P(CommonSelect, TakesItsCountFromTheDevice) {
  auto values = buffer_of(any_values<int>(40000));
  const auto flags = buffer_of(std::vector<std::uint8_t>(40000, 1));
  for (const Index count : {0, 1, 6144, 16384, 20001}) {
    EXPECT_EQ(selected<int>(first_of(values, count), 40000, flags), values.slice(0, count).to_vector());
  }
}

TEST_P(Select, MovesElementsOfAnyType) {
  std::vector<std::array<std::uint16_t, 3>> odd(20000);
  for (std::size_t i = 0; i < odd.size(); ++i) odd[i] = {static_cast<std::uint16_t>(i), 1, 2};
  expect_flagged(odd, small_values<int>(odd.size(), -1, 1));
}

TEST_P(Select, TracesAPredicateAndCompilesItOnce) {
  const std::vector<Affine> values = any_values<Affine>(50000);
  std::uint64_t compiles = 0;
  for (const unsigned limit : {1U << 31, 1U << 20}) {
    const auto passes = [=](auto each) { return each.scale < limit || each.shift % 100 == 0; };
    std::vector<Affine> expected;
    std::ranges::copy_if(values, std::back_inserter(expected), passes);
    EXPECT_TRUE(selected<Affine>(buffer_of(values), values.size(), passes) == expected);
    if (compiles == 0) compiles = runtime().cache_statistics().misses;
  }
  EXPECT_EQ(runtime().cache_statistics().misses, compiles);
}

TEST_P(Select, RefusesBuffersThatDoNotFit) {
  auto values = runtime().buffer<int>(8).named("values");
  auto few = runtime().buffer<int>(4).named("few");
  auto count = runtime().buffer<Index>(1);
  EXPECT_THAT([&] { copy_if(queue(), values, few, count, values); }, refuses("'few' holds 4 elements", "pass are 8"));
  EXPECT_THAT([&] { copy_if(queue(), few, values, count, values); },
              refuses("'values' holds 8 elements but the values are 4"));
  EXPECT_THAT([&] { copy_if(queue(), values, values, count, [](auto x) { return x > 0; }); }, refuses("overlap"));
}

}  // namespace
}  // namespace dc::test
