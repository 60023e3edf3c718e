#pragma once

#include <dotcompute/metrics.hpp>

#include <array>
#include <atomic>
#include <chrono>
#include <cstdint>
#include <deque>
#include <map>
#include <mutex>
#include <string>
#include <string_view>
#include <vector>

#include "runtime/append_only_map.hpp"
#include "runtime/instruments/observed_thread.hpp"

namespace dc::detail::telemetry {

/// Lets `burst` through at once, and after that one in each `interval`.
class Allowance {
 public:
  bool take(std::int64_t burst, std::chrono::nanoseconds interval);

 private:
  std::atomic<std::chrono::steady_clock::time_point> spent_until_{};
};

/// The values of several metrics that have the same labels.
struct Series {
  explicit Series(Metric::Labels own) : labels(std::move(own)) {}

  /// To the first counters, in order.
  template <class... Amounts>
  void add(Amounts... amounts) {
    const ThreadSlot slot = ObservedThread::current().slot;
    std::atomic<std::uint64_t>* counter = stripes[slot.index].counters.data();
    (slot.add(*counter++, amounts), ...);
  }
  std::uint64_t total(std::size_t counter) const;

  /// Threads count apart.
  struct alignas(128) Stripe {
    std::array<std::atomic<std::uint64_t>, 6> counters{};
  };

  std::array<Stripe, ThreadSlot::kCount> stripes;
  const Metric::Labels labels;
  Allowance timings;

  std::mutex mutex;  ///< Over the members below.
  std::array<Metric::Point, 2> histograms;
  std::map<std::uint64_t, std::uint64_t> depths;  ///< Of a ring kernel, by system, unless zero.
};

/// Series by two labels. Finding one that is there takes no lock.
class SeriesTable {
 public:
  /// Beyond `most` series, the first label's value is "(other)". The second has few values.
  SeriesTable(std::string_view first, std::string_view second, std::size_t most = SIZE_MAX)
      : keys_{first, second}, most_(most) {}

  Series& at(std::string_view first, std::string_view second = {});
  std::vector<Series*> all();

 private:
  using Key = std::pair<std::string_view, std::string_view>;

  AppendOnlyMap<Series*, Key>& bucket(std::string_view first);

  const Key keys_;
  const std::size_t most_;
  std::array<AppendOnlyMap<Series*, Key>, 128> buckets_;
  std::atomic<bool> is_full_ = most_ == 0;
  std::mutex mutex_;
  std::deque<Series> series_;
};

}  // namespace dc::detail::telemetry
