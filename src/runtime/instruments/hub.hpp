#pragma once

#include <dotcompute/instrument.hpp>

#include <array>
#include <atomic>
#include <cstdint>
#include <mutex>
#include <span>

#include "runtime/instruments/observed_thread.hpp"

namespace dc::detail {

/// The instruments of the process. Threads that call them wait for nothing, and seldom share a cache line.
class InstrumentHub {
 public:
  static constexpr std::size_t kMost = 16;

  struct Attached {
    std::uint64_t serial;  ///< No other has had it, not even in the parent of a fork.
    Instrument& instrument;
  };
  using Place = std::atomic<const Attached*>;

  /// While it lives, what it finds in a place stays.
  class Visit {
   public:
    /// `slot` is the calling thread's.
    Visit(InstrumentHub& hub, ThreadSlot slot) : hub_(hub), slot_(slot), visits_(hub.gates_[slot.index].visits) {
      ++visits_;
    }
    Visit(const Visit&) = delete;
    Visit& operator=(const Visit&) = delete;
    ~Visit() { slot_.add(visits_, -1); }

    /// Some may be empty.
    std::span<const Place> places() const { return std::span{hub_.places_}.first(hub_.used_.load()); }
    /// Null if it has left.
    Instrument* find(std::size_t place, std::uint64_t serial) const {
      const Attached* own = hub_.places_[place].load();
      return own != nullptr && own->serial == serial ? &own->instrument : nullptr;
    }

   private:
    const InstrumentHub& hub_;
    const ThreadSlot slot_;
    std::atomic<std::uint64_t>& visits_;
  };

  /// All that an activity costs while there is none.
  static bool is_on() { return any_attached.load(std::memory_order_relaxed); }

  /// Keeps the address until `remove`. Throws `ArgumentError` if there is no room.
  void add(const Attached& attached);
  /// Waits for the visits that may have found it.
  void remove(const Attached& attached);

 private:
  struct alignas(128) Gate {
    std::atomic<std::uint64_t> visits = 0;
  };

  static inline std::atomic<bool> any_attached = false;

  std::mutex mutex_;  ///< Over changes to the next two.
  std::array<Place, kMost> places_{};
  std::atomic<std::size_t> used_ = 0;  ///< The places from here on are empty.
  std::array<Gate, ThreadSlot::kCount> gates_;
};

}  // namespace dc::detail
