#include "cpu/queue.hpp"

#include <algorithm>
#include <limits>
#include <thread>
#include <utility>

#include "cpu/threads.hpp"

namespace dc::cpu {
namespace {

using namespace std::chrono_literals;

/// A thread that gets this far ahead of the queue helps it instead.
constexpr std::uint64_t kMostPending = 1024;
/// Taking chunks costs under 1% of a batch this long.
constexpr auto kBatchTime = 10us;
constexpr auto kPollTime = 100us;

/// Has no destructor to run, so workers may use it while the process exits.
constinit Line line;

/// Long enough that a thread which launches and then waits usually takes a small command before a worker sees it.
void pause_between_polls() {
  for (int i = 0; i < 32; ++i) relax();
  std::this_thread::yield();
}

}  // namespace

std::unique_ptr<Command> Queue::blank_command(std::uint64_t sequence) {
  if (sequence - done() > kMostPending) wait(sequence - kMostPending / 2);
  Lock lock{mutex_};
  if (spare_) return std::exchange(spare_, std::move(spare_->next));
  lock.unlock();
  return std::make_unique<Command>();
}

void Queue::push(std::uint64_t sequence, std::unique_ptr<Command> command) {
  Lock lock{mutex_};
  const bool was_idle = !first_;
  std::unique_ptr<Command>& slot = was_idle ? first_ : last_->next;
  slot = std::move(command);
  last_ = slot.get();
  if (was_idle) offer_first(lock);
  if (lock) lock.unlock();
  if (!has_workers()) wait(sequence);
}

void Queue::wait(std::uint64_t sequence) {
  const bool can_help = !has_workers() || has_stack_for_kernels();
  Pace pace;
  for (std::uint64_t seen = done(); seen < sequence; seen = done()) {
    if (can_help && step(sequence, pace)) continue;
    const Clock::time_point until = Clock::now() + kPollTime;
    for (int polls = 0; done() == seen; ++polls) {
      if (polls < 64) {
        relax();
      } else if (Clock::now() < until) {
        std::this_thread::yield();
      } else {
        sleep_past(seen);
      }
    }
  }
}

void Queue::sleep_past(std::uint64_t seen) {
  std::unique_lock lock{sleep_mutex_};
  ++sleepers_;
  progress_.wait(lock, [&] { return done() != seen; });
  --sleepers_;
}

bool Queue::step(std::uint64_t last, Pace& pace) {
  Lock lock{mutex_};
  if (!offered_.load(std::memory_order_relaxed) || done() >= last) return false;
  const Command& command = *first_;
  if (command.followed) {
    follow(lock);
    return true;
  }

  if (pace.sequence != done() + 1) pace = {done() + 1, 1};
  const std::int64_t left = command.chunks() - taken_;
  const std::int64_t count =
      left == 1 ? 1 : std::min({left, pace.batch, std::max(left / (2 * thread_count()), command.small_batch())});
  const std::int64_t first = std::exchange(taken_, taken_ + count);
  if (count == left) {
    offered_.store(false, std::memory_order_relaxed);
    lock.unlock();
    command.run(first, count);
  } else {
    recruit(lock, command.chunks());
    const Clock::time_point start = Clock::now();
    command.run(first, count);
    const auto taken = std::max<Clock::duration>(Clock::now() - start, kBatchTime / 8);
    pace.batch = std::max<std::int64_t>(count * kBatchTime / taken, 1);
  }

  lock.lock();
  finished_ += count;
  if (finished_ == command.chunks()) finish_first(lock);
  return true;
}

/// Every thread that meets the command goes to help the other queue, and the first one back finishes it.
void Queue::follow(Lock& lock) {
  const std::shared_ptr<Queue> other = first_->followed;
  const std::uint64_t sequence = first_->followed_sequence;
  const std::uint64_t seen = done();
  lock.unlock();
  other->wait(sequence);
  lock.lock();
  if (done() == seen) finish_first(lock);
}

void Queue::finish_first(Lock& lock) {
  std::unique_ptr<Command> finished = std::exchange(first_, std::move(first_->next));
  finished->followed.reset();
  finished->next = std::move(spare_);
  spare_ = std::move(finished);
  taken_ = 0;
  finished_ = 0;
  ++done_;
  offer_first(lock);
  if (sleepers_ > 0) {
    const std::lock_guard sleeping{sleep_mutex_};
    progress_.notify_all();
  }
}

void Queue::offer_first(Lock& lock) {
  offered_.store(first_ != nullptr, std::memory_order_relaxed);
  recruit(lock, first_ ? 1 : 0);
}

/// Two at a time, so that waking many workers is shared among them.
void Queue::recruit(Lock& lock, std::int64_t wanted) {
  const int most = has_workers() ? std::max(thread_count() - 1, 1) : 0;
  const int count = std::clamp<int>(std::min<std::int64_t>(wanted, most) - workers_, 0, 2);
  workers_ += count;
  lock.unlock();
  for (int i = 0; i < count; ++i) start_worker();
}

void Queue::start_worker() {
  line.join(place_, shared_from_this());
  try {
    workers().enqueue([] { line.serve()->work(); });
  } catch (const std::exception&) {
    // One queue goes without. Its command stands, and the next wait runs it.
    const std::shared_ptr<Queue> unserved = line.serve();
    const Lock lock{unserved->mutex_};
    --unserved->workers_;
  }
}

void Queue::work() {
  Pace pace;
  while (true) {
    const std::uint64_t seen = done();
    if (step(std::numeric_limits<std::uint64_t>::max(), pace)) {
      // Between commands a busy queue goes to the back of the line, so that it cannot starve its equals. For a
      // higher one it does so between batches.
      if (done() != seen ? line.has_equal_or_higher(place_) : line.has_higher(place_)) return start_worker();
    } else if (!linger()) {
      const Lock lock{mutex_};
      if (offered_) continue;
      --workers_;
      return;
    }
  }
}

bool Queue::linger() const {
  std::uint64_t seen = done();
  Clock::time_point until = Clock::now() + kPollTime;
  while (!line.has_other(place_)) {
    pause_between_polls();
    if (offered_.load(std::memory_order_relaxed)) return true;
    if (const Clock::time_point now = Clock::now(); now >= until) {
      if (std::exchange(seen, done()) == done()) break;
      until = now + kPollTime;
    }
  }
  return false;
}

}  // namespace dc::cpu
