#pragma once

#include <dotcompute/instrument.hpp>

#include <atomic>
#include <cstdint>
#include <memory>
#include <shared_mutex>
#include <vector>

namespace dc::detail {

/// The instruments of the process.
struct InstrumentHub {
  static constexpr std::size_t kMost = 16;

  struct Attached {
    std::uint64_t serial;
    std::shared_ptr<Instrument> instrument;
  };

  /// All that an activity costs while there is none.
  static bool is_on() { return any_attached.load(std::memory_order_relaxed); }

  /// Needs `mutex`. Null if it has left.
  Instrument* find(std::uint64_t serial) const {
    for (const Attached& each : attached) {
      if (each.serial == serial) return each.instrument.get();
    }
    return nullptr;
  }

  static inline std::atomic<bool> any_attached = false;
  /// Counts on in the child of a fork, so that no activity of the parent's takes a new instrument for its own.
  static inline std::atomic<std::uint64_t> serials = 0;

  std::shared_mutex mutex;  ///< Shared while an instrument is called, so that none is after it has left.
  std::vector<Attached> attached;
};

}  // namespace dc::detail
