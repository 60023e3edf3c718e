#pragma once

#include <atomic>
#include <cstddef>
#include <cstdint>
#include <memory>
#include <vector>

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
  /// A user's scope, which may end out of order or in another thread.
  struct Scope {
    std::uint64_t id;
    std::uint64_t parent;
    std::weak_ptr<const void> life;
  };

  static ObservedThread& current();

  void add_scope(Scope scope) const;
  /// Before `innermost` is used.
  void leave_ended_scopes() {
    while (scopes != nullptr && !scopes->empty() && scopes->back().id == innermost && scopes->back().life.expired()) {
      innermost = scopes->back().parent;
      scopes->pop_back();
    }
  }

  std::uint32_t number = 0;  ///< As `Activity::thread`.
  ThreadSlot slot;
  std::uint64_t started = 0;             ///< Activities.
  std::uint64_t innermost = 0;           ///< Of those that have not ended.
  std::vector<Scope>* scopes = nullptr;  ///< That it may come back to, outermost first. Null once it is exiting.
};

}  // namespace dc::detail
