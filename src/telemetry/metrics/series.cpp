#include "telemetry/metrics/series.hpp"

#include <algorithm>

#include "telemetry/labels.hpp"

namespace dc::detail::telemetry {

bool Allowance::take(std::int64_t burst, std::chrono::nanoseconds interval) {
  const auto now = std::chrono::steady_clock::now();
  auto spent = spent_until_.load(std::memory_order_relaxed);
  while (spent <= now + (burst - 1) * interval) {
    if (spent_until_.compare_exchange_weak(spent, std::max(spent, now) + interval, std::memory_order_relaxed)) {
      return true;
    }
  }
  return false;
}

std::uint64_t Series::total(std::size_t counter) const {
  std::uint64_t sum = 0;
  for (const Stripe& stripe : stripes) sum += stripe.counters[counter].load(std::memory_order_relaxed);
  return sum;
}

AppendOnlyMap<Series*, SeriesTable::Key>& SeriesTable::bucket(std::string_view first) {
  // A few bytes spread names well enough, at a third of the cost of a true hash.
  std::size_t hash = first.size();
  if (!first.empty()) {
    for (const char byte : {first.front(), first[first.size() / 2], first.back()}) {
      hash = 31 * hash + static_cast<unsigned char>(byte);
    }
  }
  return buckets_[hash % buckets_.size()];
}

Series& SeriesTable::at(std::string_view first, std::string_view second) {
  if (Series* const* known = bucket(first).find({first, second})) return **known;
  if (Series* const* other = is_full_ ? bucket(kOther).find({kOther, second}) : nullptr) {
    // The last place may have gone to this very name since the first look.
    Series* const* known = bucket(first).find({first, second});
    return known != nullptr ? **known : **other;
  }
  const std::lock_guard lock{mutex_};
  if (Series* const* known = bucket(first).find({first, second})) return **known;
  if (is_full_) first = kOther;
  if (Series* const* known = bucket(first).find({first, second})) return **known;

  Metric::Labels labels{{std::string{keys_.first}, std::string{first}}};
  if (!keys_.second.empty()) labels.emplace_back(keys_.second, second);
  Series& made = series_.emplace_back(std::move(labels));
  bucket(first).add({made.labels.front().second, keys_.second.empty() ? std::string_view{} : made.labels.back().second},
                    &made);
  is_full_ = series_.size() >= most_;
  return made;
}

std::vector<Series*> SeriesTable::all() {
  const std::lock_guard lock{mutex_};
  std::vector<Series*> list(series_.size());
  std::ranges::transform(series_, list.begin(), [](Series& each) { return &each; });
  return list;
}

}  // namespace dc::detail::telemetry
