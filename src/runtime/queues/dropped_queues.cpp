#include "runtime/queues/dropped_queues.hpp"

#include <algorithm>
#include <utility>

#include "runtime/queues/queue_state.hpp"

namespace dc::detail {
namespace {

bool is_idle(const std::shared_ptr<QueueState>& queue) { return queue->try_poll(queue->submitted()); }

}  // namespace

void DroppedQueues::add(std::shared_ptr<QueueState> queue) {
  if (fork_guard_.inherited()) return;
  if (is_idle(queue)) {
    queue->finish();
  } else {
    const std::lock_guard lock{mutex_};
    queues_.push_back(std::move(queue));
  }
  release_idle();
}

void DroppedQueues::release_idle() {
  while (const auto surplus = take_surplus()) surplus->finish();
}

void DroppedQueues::finish_all() {
  if (fork_guard_.inherited()) return;
  std::unique_lock lock{mutex_};
  const auto queues = std::exchange(queues_, {});
  lock.unlock();
  for (const auto& queue : queues) queue->finish();
}

std::shared_ptr<QueueState> DroppedQueues::take_surplus() {
  const std::lock_guard lock{mutex_};
  if (queues_.empty()) return nullptr;
  auto chosen = queues_.begin();
  if (!is_idle(*chosen)) {
    std::size_t bytes = 0;
    std::for_each(queues_.begin(), queues_.end() - 1, [&](const auto& queue) { bytes += queue->retired_bytes(); });
    if (queues_.size() <= kMost && bytes <= kMostRetiredBytes) return nullptr;
    if (const auto idle = std::find_if(chosen + 1, queues_.end(), is_idle); idle != queues_.end()) chosen = idle;
  }
  auto queue = std::move(*chosen);
  queues_.erase(chosen);
  return queue;
}

}  // namespace dc::detail
