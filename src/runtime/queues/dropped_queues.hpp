#pragma once

#include <cstddef>
#include <deque>
#include <memory>
#include <mutex>

#include "runtime/fork_guard.hpp"

namespace dc::detail {

class QueueState;

/// The queues of one device that lost their last handle while they had work, so that dropping one need not wait.
class DroppedQueues {
 public:
  static constexpr std::size_t kMost = 256;

  DroppedQueues() = default;
  DroppedQueues(const DroppedQueues&) = delete;
  DroppedQueues& operator=(const DroppedQueues&) = delete;
  ~DroppedQueues() { finish_all(); }

  /// Releases the queues that have become idle. Waits for the oldest only while there are more than `kMost`, or the
  /// earlier ones hold more than `kMostRetiredBytes`.
  void add(std::shared_ptr<QueueState> queue);
  /// Releases the oldest for as long as they are idle.
  void release_idle();
  /// Waits for them all.
  void finish_all();
  bool empty() {
    const std::lock_guard lock{mutex_};
    return queues_.empty();
  }

 private:
  /// Takes out a queue that can go, or that must be waited for. Null if there is none.
  std::shared_ptr<QueueState> take_surplus();

  std::mutex mutex_;
  std::deque<std::shared_ptr<QueueState>> queues_;  ///< Oldest first.
  const ForkGuard fork_guard_;
};

}  // namespace dc::detail
