#pragma once

#include <dotcompute/plugin.h>

#include <array>
#include <atomic>
#include <cstdint>
#include <memory>
#include <mutex>

namespace dc::cpu {

class Queue;

/// Where queues wait for workers: by priority, and within one in turn. It allocates nothing.
class Line {
 public:
  /// A queue's own part of the line.
  class Place {
   public:
    /// `priority` is a DC_PRIORITY_*.
    explicit Place(std::int32_t priority) : level_(priority - DC_PRIORITY_LOW) {}

   private:
    friend class Line;

    const int level_;
    std::atomic<int> wanted_ = 0;
    std::shared_ptr<Queue> queue_;  ///< While `wanted_` is not zero.
    Place* next_ = nullptr;
  };

  /// Asks for one more worker.
  void join(Place& place, std::shared_ptr<Queue> queue) noexcept;
  /// The queue that gets the next worker. For one call after each `join`.
  std::shared_ptr<Queue> serve() noexcept;

  /// Whether another queue waits: of a higher priority, of that or the same, or of any.
  bool has_higher(const Place& place) const { return wanted_from(place.level_ + 1) > 0; }
  bool has_equal_or_higher(const Place& place) const { return wanted_from(place.level_) > place.wanted_; }
  bool has_other(const Place& place) const { return wanted_from(0) > place.wanted_; }

 private:
  struct Level {
    Place* first = nullptr;
    Place* last = nullptr;
    std::atomic<int> wanted = 0;
  };

  int wanted_from(int level) const;
  void append(Place& place);

  std::mutex mutex_;
  std::array<Level, DC_PRIORITY_HIGH - DC_PRIORITY_LOW + 1> levels_{};
};

}  // namespace dc::cpu
