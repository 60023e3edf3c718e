#pragma once

#include <dotcompute/options.hpp>

#include <atomic>
#include <cstdint>
#include <optional>
#include <vector>

#include "runtime/tiers/facts.hpp"

namespace dc::detail {

/// Finds out when the launches that no variant suits have made a kernel hot. It counts them, and now and then has a
/// few in a row timed. Only `count` is safe without its owner's lock.
class Watch {
 public:
  struct Seen {
    std::vector<std::uint64_t> facts;
    double milliseconds;
  };

  explicit Watch(std::chrono::milliseconds hot_time) : hot_milliseconds_(static_cast<double>(hot_time.count())) {}

  /// Whether this launch should be timed. Threads may lose each other's counts, which is cheaper than taking turns.
  bool count() {
    const std::uint64_t launches = launches_.load(std::memory_order_relaxed) + 1;
    launches_.store(launches, std::memory_order_relaxed);
    return launches >= next_look_.load(std::memory_order_relaxed);
  }
  /// A launch is being timed.
  void begin();
  /// Gives the latest launches if the kernel is now hot, longest first. It then rests until `restart`.
  std::optional<std::vector<Seen>> end(Seen seen);
  void rest();
  void restart();

 private:
  static constexpr std::uint64_t kNever = ~std::uint64_t{0};

  const double hot_milliseconds_;
  std::atomic<std::uint64_t> launches_ = 0;
  std::atomic<std::uint64_t> next_look_ = 2;  ///< The first launch pays for loading its code.
  bool is_resting_ = false;
  std::size_t begun_ = 0;
  std::vector<Seen> seen_;
};

}  // namespace dc::detail
