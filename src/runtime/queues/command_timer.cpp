#include "runtime/queues/command_timer.hpp"

#include <algorithm>

#include "runtime/queues/queue_state.hpp"

namespace dc::detail {
namespace {

/// A queue that nobody asks about is polled after this many timed commands.
constexpr std::size_t kTimedBacklog = 128;

}  // namespace

std::uint64_t CommandTimer::measure(Observation& observation, const std::function<std::uint64_t()>& submit,
                                    const std::weak_ptr<QueueState>& self) {
  std::list<Unread> made(1);
  Unread& own = made.front();
  const auto take = [&](Stamp& into) {
    const auto before = Activity::Clock::now();
    into = stamp();
    observation.discount(Activity::Clock::now() - before);
    into.submitted = before;
  };
  std::unique_lock lock{timing_};
  if (!is_listed_) {
    Roster<Reporter>::add(std::shared_ptr<Reporter>{self.lock(), this});
    clock_->expect(self);
    is_listed_ = true;
  }
  take(own.start);
  try {
    own.command = submit();
  } catch (...) {
    keep(made, observation);
    throw;
  }
  observation.mark_submitted();
  if (own.start.handle) take(own.end);
  // A transfer may take several commands. Between those of a launch, another thread has put one.
  own.is_exact = own.end.handle &&
                 (observation.activity()->kind != Activity::Kind::Launch || own.end.sequence == own.start.sequence + 2);
  const std::uint64_t command = own.command;
  const bool is_long = keep(made, observation) % kTimedBacklog == 0;
  lock.unlock();
  if (is_long) queue_.try_poll(command);
  return command;
}

Stamp CommandTimer::stamp() noexcept {
  try {
    return queue_.submit_stamp();
  } catch (const std::exception&) {
    return {};
  }
}

std::size_t CommandTimer::keep(std::list<Unread>& made, Observation& observation) noexcept {
  made.front().completion = observation.end();
  const std::lock_guard lock{mutex_};
  unread_.splice(unread_.end(), made);
  has_unread_.store(true, std::memory_order_release);
  return unread_.size();
}

std::uint64_t CommandTimer::find_end(std::uint64_t sequence) {
  const std::lock_guard lock{mutex_};
  const auto found = std::find_if(unread_.rbegin(), unread_.rend(),
                                  [&](const Unread& each) { return each.command != 0 && each.command <= sequence; });
  return found != unread_.rend() ? std::max(sequence, found->last()) : sequence;
}

void CommandTimer::read_unread(std::uint64_t done) noexcept {
  clock_->prepare(queue_);
  const std::lock_guard lock{mutex_};
  for (; !unread_.empty() && unread_.front().last() <= done; unread_.pop_front()) {
    Unread& first = unread_.front();
    if (!first.is_exact || !first.completion) continue;
    clock_->measure(queue_.driver(), std::move(first.start), first.end, first.completion->activity);
  }
  has_unread_.store(!unread_.empty(), std::memory_order_release);
}

void CommandTimer::catch_up(CatchUp how) noexcept {
  if (!has_unread()) return;
  std::unique_lock lock{mutex_};
  const std::uint64_t last = unread_.empty() ? 0 : unread_.back().last();
  lock.unlock();
  if (how == CatchUp::Wait) queue_.try_settle(last);
  const bool is_over = queue_.try_poll(last);  // Or lost.
  read(is_over ? last : queue_.done());
}

}  // namespace dc::detail
