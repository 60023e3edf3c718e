#pragma once

#include <atomic>
#include <cstddef>
#include <cstdint>

namespace dc::detail {

/// A thread's place among the copies of a counter. The first few living threads have theirs to themselves, and so need
/// no locked instruction, which would wait for all that a launch has just stored.
struct ThreadSlot {
  static constexpr std::size_t kOwned = 16;
  static constexpr std::size_t kCount = 2 * kOwned;

  /// To the copy at `index`. It releases.
  void add(std::atomic<std::uint64_t>& counter, std::uint64_t amount) const {
    if (index < kOwned) {
      counter.store(counter.load(std::memory_order_relaxed) + amount, std::memory_order_release);
    } else {
      counter.fetch_add(amount, std::memory_order_release);
    }
  }

  std::uint32_t index = kOwned;
};

/// What instruments need to know of a thread.
struct ObservedThread {
  static ObservedThread& current();

  std::uint32_t number = 0;  ///< As `Activity::thread`.
  ThreadSlot slot;
  std::uint64_t started = 0;    ///< Activities.
  std::uint64_t innermost = 0;  ///< Of those that have not ended.
};

}  // namespace dc::detail
