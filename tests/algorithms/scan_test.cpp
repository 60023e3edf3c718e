#include <numeric>

#include "algorithms/data.hpp"

namespace dc::test {
namespace {

class CommonScan : public AlgorithmTest {};
DC_TEST_ON_EVERY_DEVICE(CommonScan);
class Scan : public AlgorithmTest {};
DC_TEST_ON_EVERY_BACKEND(Scan);

TEST_P(CommonScan, SumsIntegersOfAnyLength) {
  for (const std::size_t length : kLengths) {
    const std::vector<unsigned> values = any_values<unsigned>(length);
    std::vector<unsigned> expected(length + 1);
    auto results = runtime().buffer<unsigned>(length + 1);
    std::inclusive_scan(values.begin(), values.end(), expected.begin());
    inclusive_scan(queue(), buffer_of(values), results);
    EXPECT_TRUE(same_bits(results.to_vector(), expected));
    std::exclusive_scan(values.begin(), values.end(), expected.begin(), 7U);
    exclusive_scan(queue(), buffer_of(values), results, 7);
    EXPECT_TRUE(same_bits(results.to_vector(), expected));
  }
}

TEST_P(CommonScan, TakesTheTypeOfItsResultsAndNotOfTheInitialValue) {
  constexpr std::int64_t kLarge = std::int64_t{1} << 40;
  auto values = buffer_of<std::int64_t>({kLarge, 1, 0});
  exclusive_scan(queue(), values, values, 0);
  EXPECT_THAT(values.to_vector(), ElementsAre(0, kLarge, kLarge + 1));
}

TEST_P(CommonScan, SumsFloatsAccuratelyAndTheSameEachTime) {
  const std::vector<float> tenths(400000, 0.1F);
  auto results = runtime().buffer<float>(tenths.size());
  inclusive_scan(queue(), buffer_of(tenths), results);
  const std::vector<float> first = results.to_vector();
  double worst = 0;
  for (std::size_t i = 0; i < first.size(); ++i) {
    worst = std::max(worst, std::abs(first[i] / (static_cast<double>(i + 1) * 0.1F) - 1));
  }
  EXPECT_LT(worst, 2e-6);  // One after the other, it would be 3e-3.
  inclusive_scan(queue(), buffer_of(tenths), results);
  EXPECT_TRUE(same_bits(results.to_vector(), first));
}

TEST_P(CommonScan, TakesItsCountFromTheDevice) {
  for (const Index count : {0, 1, 5888, 20000}) {
    auto ones = buffer_of(std::vector(50000, 1));
    inclusive_scan(queue(), first_of(ones, count), ones);
    std::vector<int> expected(count);
    std::iota(expected.begin(), expected.end(), 1);
    EXPECT_EQ(ones.slice(0, count).to_vector(), expected);
  }
}

TEST_P(Scan, KeepsTheOrderOfAnOperatorThatDoesNotCommute) {
  const Fold compose{Affine{1, 0},
                     [](auto f, auto g) { return make<Affine>(f.scale * g.scale, f.shift * g.scale + g.shift); }};
  // More than 32 * 32 tiles.
  std::vector<Affine> values = any_values<Affine>(GetParam().name == "opencl" ? 70001 : 3000001);
  for (Affine& each : values) each.scale |= 1;
  auto results = buffer_of(values);
  const Affine initial{3, 5};
  exclusive_scan(queue(), results, results, initial, compose);
  std::exclusive_scan(values.begin(), values.end(), values.begin(), initial,
                      [](Affine f, Affine g) { return Affine{f.scale * g.scale, f.shift * g.scale + g.shift}; });
  EXPECT_TRUE(results.to_vector() == values);
}

TEST_P(Scan, WidensAndTakesOtherOperators) {
  const std::vector<std::uint8_t> bytes = any_values<std::uint8_t>(30000);
  std::vector<int> expected(bytes.size());
  auto results = runtime().buffer<int>(bytes.size());
  inclusive_scan(queue(), buffer_of(bytes), results);
  std::inclusive_scan(bytes.begin(), bytes.end(), expected.begin(), std::plus{}, 0);
  EXPECT_TRUE(same_bits(results.to_vector(), expected));

  auto numbers = buffer_of<half>({half{1}, half{kNan}, half{3}, half{2}});
  inclusive_scan(queue(), numbers, numbers, Max{});
  EXPECT_THAT(numbers.to_vector(), ElementsAre(1, 1, 3, 3));
}

TEST_P(Scan, RefusesAShortOrShiftedDestination) {
  auto values = runtime().buffer<int>(8).named("values");
  auto window = runtime().buffer<int>(4).named("window");
  EXPECT_THAT([&] { inclusive_scan(queue(), values, window); },
              refuses("inclusive_scan: 'window' holds 4 elements but the values are 8"));
  EXPECT_THAT([&] { exclusive_scan(queue(), values.slice(0, 4), values.slice(1, 4), 0); },
              refuses("overlap in 'values'"));
}

}  // namespace
}  // namespace dc::test
