#pragma once

#include <dotcompute/plugin.h>

#include <atomic>
#include <chrono>
#include <cstddef>
#include <cstdint>
#include <functional>
#include <memory>
#include <span>
#include <utility>
#include <vector>

#include "cpu/memory.hpp"
#include "cpu/tiling.hpp"

namespace dc::cpu {

class Queue;

/// What the kernel's code takes. It borrows the two pointers.
dc_cpu_launch describe_launch(const dc_launch& launch, void* const* bindings, const void* scalars);
using Clock = std::chrono::steady_clock;

/// When a command has run.
struct Interval {
  std::atomic<bool> has_started = false;
  Clock::time_point start, end;
};

/// One piece of a queue's work, in chunks that any threads can run at once. It is set again and again, and keeps its
/// storage, so that a steady stream of launches allocates nothing.
class Command {
 public:
  void set_launch(const dc_launch& launch);
  void set_copy(const void* from, void* to, std::size_t bytes);
  void set_fill(std::byte* to, std::size_t bytes, std::span<const std::byte> pattern);
  void set_timestamp(Clock::time_point* timestamp);
  /// Runs on one thread.
  void set_call(std::function<void()> call);
  /// Only takes a number.
  void set_nothing();
  /// Has no chunks: it is done when a command of `other` is.
  void set_follow(std::shared_ptr<Queue> other, std::uint64_t sequence);

  std::int64_t chunks() const { return chunks_; }
  /// So many chunks are too little work to be worth sharing, unless they prove slow.
  std::int64_t small_batch() const;
  void run(std::int64_t first, std::int64_t count) const;
  /// Only the first call counts.
  void note_start() const {
    if (interval && !interval->has_started.exchange(true, std::memory_order_relaxed)) interval->start = Clock::now();
  }
  void note_end() {
    if (interval) std::exchange(interval, nullptr)->end = Clock::now();
  }

  std::shared_ptr<Interval> interval;  ///< Null unless it is timed.
  std::shared_ptr<Queue> followed;
  std::uint64_t followed_sequence = 0;
  std::unique_ptr<Command> next;

 private:
  enum class Kind : std::uint8_t { Launch, CheckedLaunch, Copy, Fill, Timestamp, Call, Nothing, Follow };
  struct alignas(DC_SCALAR_ALIGNMENT) Block {
    std::byte bytes[DC_SCALAR_ALIGNMENT];
  };

  void keep(const void* bytes, std::size_t size);
  void fill(std::byte* to, std::size_t bytes) const;

  Kind kind_ = Kind::Follow;
  std::int64_t chunks_ = 0;
  std::vector<Block> data_;  ///< The scalars, or the pattern.

  dc_cpu_entry entry_ = nullptr;
  dc_cpu_launch launch_{};
  Tiling tiling_;
  std::vector<void*> bindings_;
  std::vector<dc_binding> checked_bindings_;
  dc_cpu_box checked_part_{};

  const std::byte* from_ = nullptr;
  std::byte* to_ = nullptr;
  std::size_t bytes_ = 0;
  std::size_t chunk_bytes_ = 0;
  std::size_t pattern_size_ = 0;

  Clock::time_point* timestamp_ = nullptr;
  std::function<void()> call_;
};

}  // namespace dc::cpu
