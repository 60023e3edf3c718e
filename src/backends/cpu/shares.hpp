#pragma once

#include <atomic>
#include <cstdint>
#include <vector>

namespace dc::cpu {

/// How threads share the chunks of one command without a lock. Each starts with a run of its own, so that it meets the
/// same data in launch after launch, which its cache may still hold, and then helps with the next runs.
///
/// A thread enters, takes chunks, and leaves. One that finds none left closes the command, and the last to leave a
/// closed command is the one to finish it.
class Shares {
 public:
  struct Batch {
    std::int64_t first = 0;
    std::int64_t count = 0;
  };
  /// How far a thread has got among the runs.
  struct Visit {
    int thread;
    std::size_t emptied = 0;
  };

  explicit Shares(int threads) : runs_(threads) {}

  /// Once the last command is finished. Up to `small_batch` chunks are one run, and may be taken at once.
  void open(std::int64_t chunks, std::int64_t small_batch);
  bool is_open() const { return (state_.load(std::memory_order_relaxed) & kOpen) != 0; }

  /// False if it is closed. The other three are for a thread that has entered.
  bool enter();
  /// At most `most` chunks; or none, and then it is closed.
  Batch take(Visit& visit, std::int64_t most);
  void close() { state_.fetch_and(~kOpen, std::memory_order_relaxed); }
  /// Whether the caller must finish the command.
  bool leave() { return state_.fetch_sub(1, std::memory_order_acq_rel) == 1; }

 private:
  static constexpr std::uint32_t kOpen = 1U << 31;

  struct alignas(64) Run {
    std::atomic<std::int64_t> next = 0;
    std::int64_t end = 0;
  };

  std::vector<Run> runs_;
  std::size_t used_ = 1;
  alignas(64) std::atomic<std::uint32_t> state_ = 0;  ///< `kOpen`, and the number of threads that have entered.
};

}  // namespace dc::cpu
