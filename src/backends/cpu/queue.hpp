#pragma once

#include <dotcompute/plugin.h>

#include <tbb/spin_mutex.h>

#include <atomic>
#include <condition_variable>
#include <cstdint>
#include <memory>
#include <mutex>

#include "cpu/command.hpp"
#include "cpu/line.hpp"
#include "cpu/shares.hpp"
#include "cpu/threads.hpp"

namespace dc::cpu {

/// Commands in order. No thread owns the queue: workers, and any thread that waits, take chunks of the first command,
/// and the last one to leave it moves on to the next. So a small launch that is waited for at once runs on the
/// waiting thread and meets no other, while one that nobody waits for still runs.
class Queue : public std::enable_shared_from_this<Queue> {
 public:
  /// `priority` is a DC_PRIORITY_*. It decides which queue the workers go to.
  explicit Queue(std::int32_t priority) : place_(priority) {}

  /// `set(command)` says what to do. For one thread at a time.
  template <class Set>
  void submit(std::uint64_t sequence, Set set) {
    std::unique_ptr<Command> command = blank_command(sequence);
    command->interval = std::move(next_interval_);
    set(*command);
    push(sequence, std::move(command));
  }
  /// Called as `submit` is.
  std::shared_ptr<Interval> time_next() { return next_interval_ = std::make_shared<Interval>(); }

  std::uint64_t done() const { return done_.load(); }
  void wait(std::uint64_t sequence);

 private:
  using Lock = std::unique_lock<tbb::spin_mutex>;

  std::unique_ptr<Command> blank_command(std::uint64_t sequence);
  void push(std::uint64_t sequence, std::unique_ptr<Command> command);

  /// Works on the first command, unless that comes after `last`. False if there was nothing to take. `worker` is a
  /// worker's number, and 0 for a thread that waits.
  bool step(std::uint64_t last, int worker);
  void run_chunks(const Command& command, int worker);
  /// These three release the lock.
  void finish_first(Lock& lock);
  void offer_first(Lock& lock);
  void recruit(Lock& lock, std::int64_t wanted);

  void start_worker();
  void work();
  /// Polls a short while for work, since starting a worker again costs far more than a small launch.
  bool linger() const;
  void sleep_past(std::uint64_t seen);

  tbb::spin_mutex mutex_;  ///< Over the members down to `spare_`, changes to the next two, and opening `shares_`.
  std::unique_ptr<Command> first_;
  Command* last_ = nullptr;
  std::unique_ptr<Command> spare_;
  std::atomic<int> workers_ = 0;  ///< At least one whenever `shares_` is open.
  std::atomic<std::uint64_t> done_ = 0;
  std::atomic<int> sleepers_ = 0;

  Shares shares_{thread_count()};  ///< Of the first command.
  Line::Place place_;
  std::shared_ptr<Interval> next_interval_;

  std::mutex sleep_mutex_;
  std::condition_variable progress_;
};

}  // namespace dc::cpu
