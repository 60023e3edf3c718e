#include "cpu/queue.hpp"

#include <algorithm>
#include <limits>
#include <thread>
#include <utility>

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

int most_workers() { return has_workers() ? std::max(thread_count() - 1, 1) : 0; }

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
  for (std::uint64_t seen = done(); seen < sequence; seen = done()) {
    if (can_help && step(sequence, 0)) continue;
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

bool Queue::step(std::uint64_t last, int worker) {
  if (done() >= last || !shares_.enter()) return false;
  if (done() < last) {
    const Command& command = *first_;
    command.note_start();
    if (command.followed) {
      command.followed->wait(command.followed_sequence);  // Every thread that meets it goes to help the other queue.
      shares_.close();
    } else {
      run_chunks(command, worker);
    }
  }
  if (shares_.leave()) {
    first_->note_end();
    Lock lock{mutex_};
    finish_first(lock);
  }
  return true;
}

/// A thread learns from how long its last chunks took how many to take next.
void Queue::run_chunks(const Command& command, int worker) {
  Shares::Visit visit{worker};
  for (std::int64_t most = 1;;) {
    const auto [first, count] = shares_.take(visit, most);
    if (count == 0) return;
    if (!shares_.is_open()) return command.run(first, count);
    if (workers_.load(std::memory_order_relaxed) < std::min<std::int64_t>(command.chunks(), most_workers())) {
      Lock lock{mutex_};
      recruit(lock, command.chunks());
    }
    const Clock::time_point start = Clock::now();
    command.run(first, count);
    if (worker != 0 && line.has_higher(place_)) return;
    const auto taken = std::max<Clock::duration>(Clock::now() - start, kBatchTime / 8);
    most = std::max<std::int64_t>(count * kBatchTime / taken, 1);
  }
}

void Queue::finish_first(Lock& lock) {
  std::unique_ptr<Command> finished = std::exchange(first_, std::move(first_->next));
  finished->followed.reset();
  finished->next = std::move(spare_);
  spare_ = std::move(finished);
  ++done_;
  offer_first(lock);
  if (sleepers_ > 0) {
    const std::lock_guard sleeping{sleep_mutex_};
    progress_.notify_all();
  }
}

void Queue::offer_first(Lock& lock) {
  if (first_) shares_.open(first_->chunks(), first_->chunks() > 1 ? first_->small_batch() : 1);
  recruit(lock, first_ ? 1 : 0);
}

/// Two at a time, so that waking many workers is shared among them.
void Queue::recruit(Lock& lock, std::int64_t wanted) {
  const int count = std::clamp<int>(std::min<std::int64_t>(wanted, most_workers()) - workers_, 0, 2);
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
  const int worker = std::max(tbb::this_task_arena::current_thread_index(), 1);
  while (true) {
    const std::uint64_t seen = done();
    if (step(std::numeric_limits<std::uint64_t>::max(), worker)) {
      // Between commands a busy queue goes to the back of the line, so that it cannot starve its equals. For a
      // higher one it does so between batches.
      if (done() != seen ? line.has_equal_or_higher(place_) : line.has_higher(place_)) return start_worker();
    } else if (!linger()) {
      const Lock lock{mutex_};
      if (shares_.is_open()) continue;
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
    if (shares_.is_open()) return true;
    if (const Clock::time_point now = Clock::now(); now >= until) {
      if (std::exchange(seen, done()) == done()) break;
      until = now + kPollTime;
    }
  }
  return false;
}

}  // namespace dc::cpu
