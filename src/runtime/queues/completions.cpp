#include "runtime/queues/completions.hpp"

#include <algorithm>

#include "runtime/queues/queue_state.hpp"

namespace dc::detail {

using background::Clock;

std::chrono::nanoseconds poll_delay(std::chrono::nanoseconds waited) {
  return std::min<std::chrono::nanoseconds>(waited / 16, std::chrono::milliseconds{1});
}

void Completions::add(std::shared_ptr<QueueState> queue, std::uint64_t sequence, std::function<void()> action) {
  // This lets a back end mark its place before later work hides it.
  queue->try_poll(sequence);
  const std::lock_guard lock{mutex_};
  if (!is_watching_) {
    background::post([self = shared_from_this(), queue = std::move(queue)] { self->watch(queue, Clock::now()); });
  }
  is_watching_ = true;
  waiting_.emplace(sequence, std::move(action));
}

void Completions::watch(const std::shared_ptr<QueueState>& queue, Clock::time_point since) {
  while (true) {
    std::unique_lock lock{mutex_};
    is_watching_ = !waiting_.empty();
    if (!is_watching_) return;
    const std::uint64_t first = waiting_.begin()->first;
    lock.unlock();
    if (!queue->try_poll(first)) break;
    lock.lock();
    const auto finished = waiting_.extract(waiting_.begin());
    lock.unlock();
    finished.mapped()();
    since = Clock::now();
  }
  background::post([self = shared_from_this(), queue, since] { self->watch(queue, since); },
                   poll_delay(Clock::now() - since));
}

}  // namespace dc::detail
