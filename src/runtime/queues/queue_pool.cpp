#include "runtime/queues/queue_pool.hpp"

#include <algorithm>
#include <bit>

namespace dc::detail {

NativeQueue QueuePool::take(Priority priority) {
  std::unique_lock lock{mutex_};
  std::vector<NativeQueue>& waiting = idle(priority);
  if (!waiting.empty() && !driver_->health->is_lost()) {
    NativeQueue queue = std::move(waiting.back());
    waiting.pop_back();
    ++statistics_.reused;
    --statistics_.idle;
    return queue;
  }
  // Room for every queue that can come back, so that giving one back cannot fail.
  waiting.reserve(std::min<std::uint64_t>(most_idle_, std::bit_ceil(statistics_.created + 1)));
  lock.unlock();

  dc_queue* handle = nullptr;
  driver_->call("create a queue", [&] {
    return driver_->plugin.queue_create(driver_->device(), static_cast<std::int32_t>(priority), &handle);
  });
  lock.lock();
  ++statistics_.created;
  static std::atomic<std::uint64_t> queues = 0;
  return {{handle, Release{driver_}}, priority, 0, ++queues};
}

void QueuePool::give_back(NativeQueue queue) noexcept {
  if (driver_->fork_guard.inherited() || driver_->health->is_lost()) return;
  const std::lock_guard lock{mutex_};
  std::vector<NativeQueue>& waiting = idle(queue.priority);
  if (waiting.size() >= std::min<std::size_t>(most_idle_, waiting.capacity())) return;
  waiting.push_back(std::move(queue));
  ++statistics_.idle;
}

dc_fault* QueuePool::take_fault() {
  dc_fault* fault = nullptr;
  std::unique_lock lock{mutex_};
  if (faults_.empty()) {
    faults_.reserve(std::bit_ceil(++fault_count_));
    lock.unlock();
    driver_->call("make a record for traps", [&] { return driver_->plugin.fault_create(driver_->device(), &fault); });
  } else {
    fault = faults_.back();
    faults_.pop_back();
  }
  *fault = {};
  return fault;
}

void QueuePool::give_back(dc_fault* fault) noexcept {
  const std::lock_guard lock{mutex_};
  faults_.push_back(fault);
}

QueuePoolStatistics QueuePool::statistics() {
  const std::lock_guard lock{mutex_};
  return statistics_;
}

}  // namespace dc::detail
