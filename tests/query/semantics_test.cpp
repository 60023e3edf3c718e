/// What docs/queries.md promises where C++ promises nothing.
#include "query/sales.hpp"

namespace dc::test {
namespace {

class Semantics : public AlgorithmTest {
 protected:
  static constexpr int kLowest = std::numeric_limits<int>::min();
  static constexpr int kHighest = std::numeric_limits<int>::max();
};
DC_TEST_ON_EVERY_BACKEND(Semantics);

TEST_P(Semantics, GiveEveryIntegerOperationAResult) {
  const std::vector<int> a{7, kLowest, kHighest, -7};
  const std::vector<int> b{0, -1, 32, 2};
  const auto results = query(queue(), a, b).select([](auto x, auto y) {
    return tuple(x / y, x % y, x + y, x * y, x << y, x >> y, -x, abs(x), min(x, 5U), ~x & 15);
  });
  EXPECT_EQ(results.to_vector(), (decltype(results.to_vector()){
                                     {0, 7, 7, 0, 7, 7, -7, 7, 5, 8},
                                     {kLowest, 0, kHighest, kLowest, 0, -1, kLowest, kLowest, kLowest, 15},
                                     {kHighest / 32, 31, kLowest + 31, -32, 0, 0, -kHighest, kHighest, 5, 0},
                                     {-3, -1, -5, -14, -28, -2, 7, 7, -7, 6},
                                 }));
  const std::vector<int> large(3, kHighest);
  EXPECT_EQ(query(queue(), large).sum(), 3 * std::int64_t{kHighest});
}

TEST_P(Semantics, CompareSignedWithUnsignedByValueInMinAndMax) {
  const std::vector<std::uint64_t> hashes{~std::uint64_t{1}};
  const auto extremes = [](auto x) {
    return tuple(min(x, 1000), max(x, -1), clamp(cast<int>(x), -5, ~std::size_t{0}));
  };
  EXPECT_EQ(query(queue(), hashes).select(extremes).first(), (Tuple{Index{1000}, hashes[0], Index{-2}}));
}

TEST_P(Semantics, AverageLongIntegersWithoutWrapping) {
  constexpr Index kLate = 1760000000000000000;
  for (const Index value : {kLate, -kLate, Index{-1}}) {
    const std::vector<Index> times(6, value);
    EXPECT_EQ(query(queue(), times).average(), static_cast<double>(value));
    if (!capabilities().doubles) continue;
    EXPECT_EQ(query(queue(), times).summarize([](auto all) { return all.average(); }).first(),
              static_cast<double>(value));
  }
  const std::vector<std::uint64_t> large(3, std::uint64_t{1} << 63);
  EXPECT_EQ(query(queue(), large).average(), 0x1p63);
}

TEST_P(Semantics, FoldInTheCommonTypeOfTheIdentityAndTheRows) {
  const std::vector<int> values(3, 100000);
  EXPECT_EQ(query(queue(), values).aggregate(Fold{Index{1}, std::multiplies{}}), Index{1000000000000000});
  auto result = runtime().buffer<int>(1);
  EXPECT_THAT([&] { reduce(queue(), buffer_of(values), result, Fold{Index{1} << 40, std::plus{}}); },
              refuses("the identity 1099511627776 does not fit the int32"));
}

#pragma pack(push, 1)
struct Packed {
  std::uint8_t tag;
  int id;
  Index amount;
};
#pragma pack(pop)
DC_FIELDS(Packed, tag, id, amount);

TEST_P(Semantics, ReadAndWritePackedStructs) {
  std::vector<Packed> rows(100);
  for (int i = 0; i < 100; ++i) rows[i] = {static_cast<std::uint8_t>(i), -i, Index{i} << 33};
  const auto later = query(queue(), buffer_of(rows).slice(1, 99));
  EXPECT_EQ(later.sum([](auto r) { return r.amount + r.id; }), (Index{4950} << 33) - 4950);
  EXPECT_TRUE(same_bits(later.where([](auto r) { return r.tag > 49; }).to_vector(), {rows.begin() + 50, rows.end()}));
  auto sums = buffer_of(rows);
  const auto add = [](auto a, auto b) { return make<Packed>(0, a.id + b.id, a.amount + b.amount); };
  inclusive_scan(queue(), sums, sums, Fold{Packed{}, add});
  EXPECT_EQ(+sums.get(99).amount, Index{4950} << 33);
}

TEST_P(Semantics, SaturateRealNumbersOnTheirWayToIntegers) {
  const std::vector<float> values{kNan, kInf, -3e9F, -2.9F, 0x1p31F};
  const auto results = query(queue(), values).select([](auto x) { return tuple(cast<int>(x), cast<std::uint8_t>(x)); });
  EXPECT_EQ(results.to_vector(),
            (decltype(results.to_vector()){{0, 0}, {kHighest, 255}, {kLowest, 0}, {-2, 0}, {kHighest, 255}}));
}

TEST_P(Semantics, RoundEachOperationByItself) {
  const std::vector<float> tenth{0.1F};
  EXPECT_EQ(query(queue(), tenth).select([](auto x) { return tuple(x * 10 - 1, fma(x, 10.0F, -1.0F), x / 0); }).first(),
            (Tuple{0.0F, std::fma(0.1F, 10.0F, -1.0F), kInf}));
}

TEST_P(Semantics, CallTheMathsFunctions) {
  const std::vector<float> values{0.3F};
  const auto all = [](auto x) {
    return std::array{dc::sqrt(x),        dc::cbrt(x),        dc::exp(x),         dc::exp2(x),
                      dc::expm1(x),       dc::log(x),         dc::log2(x),        dc::log10(x),
                      dc::log1p(x),       dc::sin(x),         dc::cos(x),         dc::tan(x),
                      dc::asin(x),        dc::acos(x),        dc::atan(x),        dc::sinh(x),
                      dc::cosh(x),        dc::tanh(x),        dc::erf(x),         dc::floor(x - 5),
                      dc::ceil(x),        dc::trunc(x - 3),   dc::round(x * 9),   dc::pow(x, 3.0F),
                      dc::atan2(x, 2.0F), dc::hypot(x, 2.0F), dc::fmod(x, 0.25F), dc::clamp(x, 0.5F, 1.0F)};
  };
  EXPECT_THAT(query(queue(), values).select(all).first().value(),
              ::testing::Pointwise(::testing::FloatNear(1e-6), all(values[0])));
}

TEST_P(Semantics, TreatNansAsSqlTreatsNulls) {
  const std::vector<float> values{kNan, 2, -0.0F, -kNan, 0.0F, 1};
  const auto numbers = query(queue(), values);
  EXPECT_EQ(numbers.count([](auto x) { return x < 5 || x >= 5; }), 4);
  EXPECT_EQ(numbers.count([](auto x) { return isnan(x) && x != x && !isfinite(x) && !isinf(x); }), 2);
  EXPECT_EQ(numbers.max(), 2);
  EXPECT_TRUE(std::isnan(numbers.take(1).max().value()));
  EXPECT_TRUE(std::isnan(numbers.sum()));
  EXPECT_TRUE(same_bits(numbers.order_by_descending().to_vector(), {2, 1, -0.0F, 0.0F, kNan, -kNan}));
  EXPECT_TRUE(same_bits(numbers.distinct().to_vector(), {kNan, 2, -0.0F, 1}));
  EXPECT_THAT(numbers.group_by(std::identity{}, [](auto group) { return group.count(); }).to_vector(),
              ElementsAre(2, 1, 1, 2));
  EXPECT_EQ(numbers.join(numbers, std::identity{}, std::identity{}, std::plus{}).count(), 6);
}

TEST_P(Semantics, LetNoFilteredRowShow) {
  const std::vector<float> values{kNan, 4, 0, kInf};
  const auto safe = query(queue(), values).where([](auto x) { return x > 0 && x < 9; });
  EXPECT_EQ(safe.sum([](auto x) { return 8 / x; }), 2);
}

TEST_P(Semantics, SumTheFloatsOfAGroupAccuratelyAndTheSameEachTime) {
  std::vector<Sale> sales = random_sales(300000, 2);
  std::ranges::for_each(sales, [](Sale& sale) { sale.value = 0.1F; });
  const auto totals = query(queue(), sales).where([](auto r) { return r.value > 0; }).group_by(kId, kTotals);
  const auto rows = totals.to_vector();
  for (const auto& [id, count, sum] : rows) EXPECT_NEAR(sum / (static_cast<double>(count) * 0.1F), 1, 2e-6);
  EXPECT_EQ(rows.size(), 2);
  EXPECT_EQ(totals.to_vector(), rows);
}

TEST_P(Semantics, NumberRowsBeyond32Bits) {
  if (GetParam().name != "cpu" && GetParam().name != "cuda") GTEST_SKIP() << "it is slow on a simulated device";
  EXPECT_EQ(range(queue(), 0, kHighest).select([](auto i) { return cast<int>(i); }).max(), kHighest - 1);
  EXPECT_EQ(range(queue(), 0, (Index{1} << 32) + 5).max(), (Index{1} << 32) + 4);
}

TEST_P(Semantics, RefuseWhatMakesNoSense) {
  const std::vector<int> three(3);
  const auto rows = query(queue(), three);
  EXPECT_THAT([&] { (void)rows.take(-1); }, refuses("take: the count is -1"));
  EXPECT_THAT([&] { (void)rows.skip(-1); }, refuses("skip: the count is -1"));
  EXPECT_THAT([&] { (void)rows.memory_limit(0); }, refuses("must be positive"));
  EXPECT_THAT([&] { range(queue(), std::numeric_limits<Index>::max(), 2); }, refuses("beyond 2^63 - 1"));
  EXPECT_THAT([&] { query(queue(), three, std::span{three}.first(2)); },
              refuses("column 1 has 3 elements but column 2 has 2"));
  Expr<int> leaked;
  const auto later = rows.select([&](auto x) { return leaked = x; }).select([&](auto x) { return x + leaked; });
  EXPECT_THAT([&] { later.to_vector(); }, refuses("has left the lambda"));
}

}  // namespace
}  // namespace dc::test
