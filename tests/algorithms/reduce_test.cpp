#include <algorithm>
#include <numeric>

#include "algorithms/data.hpp"

namespace dc::test {
namespace {

class ReduceTest : public AlgorithmTest {
 protected:
  template <class Result, class Values, class Operator = Sum>
  Result reduced(const Values& values, const Operator& operation = {}) {
    auto result = runtime().buffer<Result>(1);
    reduce(queue(), values, result, operation);
    return result.get(0);
  }

  template <class T>
  std::pair<Index, Index> best_places(const std::vector<T>& values) {
    auto places = runtime().buffer<Index>(2);
    argmin(queue(), buffer_of(values), places);
    argmax(queue(), buffer_of(values), places.slice(1, 1));
    return {places.get(0), places.get(1)};
  }

  template <class T>
  void expect_extremes(const std::vector<T>& values) {
    const auto first_by = [&](SortOrder order) {
      return std::ranges::min_element(values, [&](T a, T b) { return sorts_before(a, b, order); }) - values.begin();
    };
    const std::pair<Index, Index> places{first_by(SortOrder::Ascending), first_by(SortOrder::Descending)};
    EXPECT_EQ(best_places(values), places) << values.size();
    EXPECT_EQ(reduced<T>(buffer_of(values), Min{}), values[places.first]) << values.size();
    EXPECT_EQ(reduced<T>(buffer_of(values), Max{}), values[places.second]) << values.size();
  }
};

class CommonReduce : public ReduceTest {};
DC_TEST_ON_EVERY_DEVICE(CommonReduce);
class Reduce : public ReduceTest {};
DC_TEST_ON_EVERY_BACKEND(Reduce);

TEST_P(CommonReduce, SumsIntegersOfAnyLengthAndWrapsAround) {
  for (const std::size_t length : kLengths) {
    const std::vector<int> values = any_values<int>(length);
    const std::int64_t sum = std::accumulate(values.begin(), values.end(), std::int64_t{0});
    EXPECT_EQ(reduced<int>(buffer_of(values)), static_cast<int>(sum));
  }
}

TEST_P(CommonReduce, FindsExtremesAndTheirFirstPlaces) {
  for (const std::size_t length : {1, 33, 16385, 70001}) {
    expect_extremes(small_values<float>(length, -900, 900));
  }
  expect_extremes(any_values<float>(20000));
}

TEST_P(CommonReduce, SkipsNansAndKeepsInfinities) {
  EXPECT_EQ(reduced<float>(buffer_of(std::vector(100, kInf)), Min{}), kInf);
  EXPECT_EQ(reduced<float>(buffer_of<float>({-2, -1}), Max{}), -1);
  EXPECT_EQ(best_places<float>({0, 1, 2, 3, 0}).first, 0);
  EXPECT_EQ(best_places<float>({kNan, -0.5F, kNan, 0}), (std::pair<Index, Index>{1, 3}));
  EXPECT_EQ(best_places<float>({0.0F, -0.0F}), (std::pair<Index, Index>{0, 0}));
  for (const std::vector<float>& no_number : {std::vector<float>{}, std::vector<float>{kNan, -kNan}}) {
    EXPECT_EQ(best_places(no_number), (std::pair<Index, Index>{-1, -1}));
    EXPECT_TRUE(std::isnan(reduced<float>(buffer_of(no_number), Min{})));
  }
  EXPECT_TRUE(std::isnan(reduced<float>(buffer_of<float>({1, kNan}))));
}

TEST_P(CommonReduce, SumsFloatsAccuratelyAndTheSameEachTime) {
  std::vector<float> values = small_values<float>(300007, -1000, 3000);
  for (float& value : values) value /= 7;
  const float sum = reduced<float>(buffer_of(values));
  const double exact = std::accumulate(values.begin(), values.end(), 0.0);
  EXPECT_NEAR(sum, exact, 2e-7 * exact);
  for (int again = 0; again < 3; ++again) EXPECT_EQ(reduced<float>(buffer_of(values)), sum);
}

TEST_P(CommonReduce, TakesItsCountFromTheDevice) {
  auto ones = buffer_of(std::vector(40000, 1));
  for (const Index count : {-5, 0, 1, 16385, 40000, 50000}) {
    EXPECT_EQ(reduced<int>(first_of(ones, count)), std::clamp<Index>(count, 0, 40000));
  }
}

TEST_P(Reduce, SumsTwoToThe28Ones) {
  if (GetParam().name != "cpu" && GetParam().name != "cuda") GTEST_SKIP() << "it takes a gigabyte";
  auto ones = runtime().buffer<float>(1 << 28, uninitialized);
  fill(queue(), ones, 1);
  EXPECT_EQ(reduced<float>(ones), 0x1p28F);
  fill(queue(), ones, 0.1F);
  EXPECT_NEAR(reduced<float>(ones), 0x1p28 * 0.1F, 0x1p28 * 0.1 * 5e-7);
  fill(queue(), ones, 1);
  inclusive_scan(queue(), ones, ones);
  EXPECT_EQ(ones.get((1 << 28) - 1), 0x1p28F);
}

TEST_P(Reduce, CombinesInTheTypeOfItsResult) {
  const std::vector<std::int8_t> bytes = any_values<std::int8_t>(20000);
  EXPECT_EQ(reduced<std::int64_t>(buffer_of(bytes)), std::accumulate(bytes.begin(), bytes.end(), std::int64_t{0}));
  EXPECT_EQ(reduced<half>(buffer_of(std::vector(20000, half{1}))), 20000);  // A sum of halves would stop at 2,048.
}

TEST_P(Reduce, FindsExtremesOfOtherTypes) {
  expect_extremes(any_values<std::int64_t>(5000));
  expect_extremes(any_values<std::uint8_t>(5000));
  EXPECT_EQ(best_places(std::vector(3, std::numeric_limits<std::int64_t>::max())), (std::pair<Index, Index>{0, 0}));
  EXPECT_EQ(reduced<std::int64_t>(Buffer<std::int64_t>{}, Max{}), std::numeric_limits<std::int64_t>::min());
  if (capabilities().doubles) expect_extremes(any_values<double>(5000));
}

TEST_P(Reduce, TakesTheUsersOperatorOnStructs) {
  const std::vector<Affine> values = any_values<Affine>(50001);
  const Fold fold{Affine{0, ~0U},
                  [](auto a, auto b) { return make<Affine>(a.scale ^ b.scale, min(a.shift, b.shift)); }};
  Affine expected = fold.identity;
  for (const Affine& each : values) expected = {expected.scale ^ each.scale, std::min(expected.shift, each.shift)};
  EXPECT_EQ(reduced<Affine>(buffer_of(values), fold), expected);
  EXPECT_EQ(reduced<Affine>(Buffer<Affine>{}, fold), fold.identity);
}

TEST_P(Reduce, RefusesAResultThatIsEmptyOrAmongTheValues) {
  auto values = runtime().buffer<int>(4).named("values");
  EXPECT_THAT([&] { reduce(queue(), values, Buffer<int>{}); },
              refuses("reduce: the result holds 0 elements but it needs 1"));
  EXPECT_THAT([&] { reduce(queue(), values, values); }, refuses("the result and the values overlap in 'values'"));
}

}  // namespace
}  // namespace dc::test
