#include "runtime/queues/command_timer.hpp"

#include <algorithm>

#include "runtime/queues/queue_state.hpp"

namespace dc::detail {
namespace {

/// A queue that nobody asks about is polled after this many timed commands.
constexpr std::size_t kTimedBacklog = 128;
/// A timestamp that takes longer has waited for room in the queue, as the command would have.
constexpr std::chrono::nanoseconds kLongestStamp = std::chrono::microseconds{50};

}  // namespace

std::uint64_t CommandTimer::measure(Observation& observation, const std::function<std::uint64_t()>& submit,
                                    const std::weak_ptr<QueueState>& self) {
  std::list<Unread> made(1);
  Unread& own = made.front();
  const auto unmeasured = [&](auto call) {
    const auto before = Activity::Clock::now();
    try {
      call();
    } catch (const std::exception& error) {
      queue_.log()(LogComponent::Device, LogLevel::Debug, "a command is not timed: ", error.what());
    }
    observation.discount(std::min<std::chrono::nanoseconds>(Activity::Clock::now() - before, kLongestStamp));
    return before;
  };
  const bool times_itself = queue_.driver().library->timing != nullptr;
  std::unique_lock lock{timing_};
  if (!is_listed_) {
    Roster<Reporter>::add(std::shared_ptr<Reporter>{self.lock(), this});
    clock_->expect(self);
    is_listed_ = true;
  }
  std::uint64_t timed = 0;
  const auto called = unmeasured([&] {
    if (times_itself) {
      timed = queue_.time_next(own.start, own.end);
    } else {
      own.start = queue_.submit_stamp();
    }
  });
  own.start.submitted = called;
  try {
    own.command = submit();
  } catch (...) {
    keep(made, observation);
    throw;
  }
  observation.mark_submitted();
  if (!times_itself && own.start.handle) unmeasured([&] { own.end = queue_.submit_stamp(); });
  // A transfer may take several commands. Between those of a launch, another thread has put one.
  const bool is_alone =
      observation.activity()->kind != Activity::Kind::Launch || own.end.sequence == own.start.sequence + 2;
  own.is_exact = own.end.handle && (times_itself ? own.command == timed : is_alone);
  const std::uint64_t command = own.command;
  const bool is_long = keep(made, observation) % kTimedBacklog == 0;
  lock.unlock();
  if (is_long) queue_.try_poll(command);
  return command;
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
  if (how == CatchUp::Wait) queue_.try_settle(last, QueueState::Waiter::Instrument);
  const bool is_over = queue_.try_poll(last);  // Or lost.
  read(is_over ? last : queue_.done());
}

}  // namespace dc::detail
