#include <numeric>
#include <set>

#include "query/sales.hpp"
#include "support/discrete.hpp"

namespace dc::test {
namespace {

constexpr auto kIsLarge = [](auto sale) { return sale.value > 40; };

class Streaming : public AlgorithmTest {};
DC_TEST_ON_EVERY_BACKEND(Streaming);

TEST_P(Streaming, GivesTheSameRowsUnderAMemoryLimit) {
  const std::vector<Sale> sales = random_sales(20001, 700);
  const auto gains = query(queue(), sales).memory_limit(150000).where([](auto sale) { return sale.value > 0; });
  const std::vector<Sale> expected = only(sales, [](Sale sale) { return sale.value > 0; });
  ASSERT_THAT(gains.explain(), HasSubstr("stream"));
  expect_rows(gains, expected);
  expect_rows(gains.group_by(kId, kTotals), totals_by_id(expected));
}

/// A device with a quarter of the memory that the source takes.
class SmallDevice : public ::testing::Test {
 protected:
  static constexpr std::size_t kRows = 500000;

  const WithDiscrete small_{{.memory_bytes = kRows * sizeof(Sale) / 4}};
  const Runtime runtime_{options()};
  const Queue queue_ = runtime_.device("discrete").queue();
  const std::vector<Sale> sales_ = random_sales(kRows, 100);
  const Query<Sale> all_ = query(queue_, sales_);
};

TEST_F(SmallDevice, FiltersAndSumsAHostRangeOrABufferOnce) {
  const float sum = std::transform_reduce(sales_.begin(), sales_.end(), 0.0F, std::plus{}, kValue);
  for (const Query<Sale>& source : {all_, query(queue_, runtime_.buffer(sales_))}) {
    const std::uint64_t before = discrete_counters().uploaded;
    EXPECT_EQ(source.sum(kValue), sum);
    EXPECT_LT(discrete_counters().uploaded - before, kRows * sizeof(Sale) * 101 / 100);
    EXPECT_TRUE(source.where(kIsLarge).to_vector() == only(sales_, kIsLarge));
  }
}

TEST_F(SmallDevice, UploadsOnAQueueOfItsOwn) {
  const std::uint64_t before = discrete_counters().follows;
  EXPECT_EQ(all_.max(kId), 99);
  EXPECT_GT(discrete_counters().follows - before, 8);
}

TEST_F(SmallDevice, KeepsTheRowsPlacesAcrossChunks) {
  const auto numbered =
      all_.skip(3).zip(range(queue_, 3, kRows), [](auto sale, auto i) { return make<Sale>(i, sale.value); });
  std::vector<Sale> expected = sales_;
  for (std::size_t i = 0; i < kRows; ++i) expected[i].id = static_cast<int>(i);
  expected.erase(expected.begin(), expected.begin() + 3);
  EXPECT_TRUE(numbered.to_buffer().to_vector() == expected);
  expected = only(expected, kIsLarge);
  std::ranges::stable_sort(expected, std::greater{}, &Sale::value);
  EXPECT_EQ(numbered.where(kIsLarge).order_by_descending(kValue).take(300).to_vector(), first(expected, 300));
}

TEST_F(SmallDevice, SortsJoinsAndDeduplicatesWhatFitsOnceItIsFiltered) {
  const auto is_rare = [](auto sale) { return sale.value == 50; };
  std::vector<Sale> rare = only(sales_, is_rare);
  const std::vector<Sale> right{{5, 2}, {7, 3}, {5, 4}};
  for (const std::size_t count : {2, 3}) {
    EXPECT_EQ(all_.where(is_rare).join(query(queue_, right).take(count), kId, kId, kProduct).to_vector(),
              products(rare, first(right, count)));
  }
  std::ranges::stable_sort(rare, {}, &Sale::id);
  EXPECT_EQ(all_.where(is_rare).order_by(kId).to_vector(), rare);
  EXPECT_EQ(all_.select(kId).distinct().count(), 100);
}

TEST_F(SmallDevice, CutsUpAPassThatWritesTooMuchThoughItsSourceFits) {
  const std::vector<Sale> few = first(sales_, kRows / 10);
  for (const Query<Sale>& source : {query(queue_, few), query(queue_, queue_.buffer(few))}) {
    EXPECT_EQ(source.group_by(kId, kTotals).to_vector(), totals_by_id(few));
    const auto widened = source.where(kIsLarge).select([](auto r) { return tuple(r, r, r, r); });
    EXPECT_EQ(widened.to_buffer().size(), only(few, kIsLarge).size());
  }
}

TEST_F(SmallDevice, StopsOnceItHasTheFirstRows) {
  EXPECT_EQ(range(queue_, 0, Index{1} << 40).where([](auto i) { return i > 70000; }).first(), 70001);
}

TEST_F(SmallDevice, SaysThatASortOfEverythingDoesNotFit) {
  EXPECT_THROW(all_.order_by(kId).to_vector(), OutOfMemoryError);
}

}  // namespace
}  // namespace dc::test
