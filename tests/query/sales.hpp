#pragma once

#include <algorithm>
#include <map>
#include <ostream>
#include <ranges>

#include "algorithms/data.hpp"

namespace dc::test {

struct Sale {
  int id;
  float value;

  bool operator==(const Sale&) const = default;
  friend std::ostream& operator<<(std::ostream& out, const Sale& sale) { return out << sale.id << ":" << sale.value; }
};
DC_FIELDS(Sale, id, value);

/// Ids below `ids`, and small whole values, whose sums are exact in any order.
inline std::vector<Sale> random_sales(std::size_t count, int ids, unsigned seed = 1) {
  const std::vector<int> keys = small_values<int>(count, 0, ids - 1, seed);
  const std::vector<float> values = small_values<float>(count, -50, 50, seed + 1);
  std::vector<Sale> sales(count);
  for (std::size_t i = 0; i < count; ++i) sales[i] = {keys[i], values[i]};
  return sales;
}

template <class T, class Predicate>
std::vector<T> only(std::vector<T> values, const Predicate& predicate) {
  std::erase_if(values, [&](const T& value) { return !predicate(value); });
  return values;
}

template <class T>
std::vector<T> first(std::vector<T> values, std::size_t count) {
  values.resize(std::min(count, values.size()));
  return values;
}

inline constexpr auto kId = [](auto sale) { return sale.id; };
inline constexpr auto kValue = [](auto sale) { return sale.value; };

/// The count and the sum of the values of each id.
inline std::vector<Tuple<int, Index, float>> totals_by_id(const std::vector<Sale>& sales) {
  std::map<int, std::pair<Index, float>> totals;
  for (const Sale& sale : sales) {
    ++totals[sale.id].first;
    totals[sale.id].second += sale.value;
  }
  std::vector<Tuple<int, Index, float>> rows;
  rows.reserve(totals.size());
  for (const auto& [id, total] : totals) rows.emplace_back(id, total.first, total.second);
  return rows;
}
inline constexpr auto kTotals = [](auto group) { return tuple(group.key, group.count(), group.sum(kValue)); };

/// The left id, and the product of the two values.
inline std::vector<Sale> products(const std::vector<Sale>& left, const std::vector<Sale>& right) {
  std::multimap<int, float> by_id;
  for (const Sale& sale : right) by_id.emplace(sale.id, sale.value);
  std::vector<Sale> rows;
  for (const Sale& sale : left) {
    for (auto [at, end] = by_id.equal_range(sale.id); at != end; ++at)
      rows.push_back({sale.id, sale.value * at->second});
  }
  return rows;
}
inline constexpr auto kProduct = [](auto left, auto right) { return make<Sale>(left.id, left.value * right.value); };

/// With and without waiting on the way.
template <class Row>
void expect_rows(const Query<Row>& rows, const std::vector<Row>& expected) {
  EXPECT_EQ(rows.to_vector(), expected);
  EXPECT_EQ(rows.to_buffer().to_vector(), expected);
}

}  // namespace dc::test
