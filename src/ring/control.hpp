#pragma once

#include <atomic>
#include <condition_variable>
#include <cstdint>
#include <mutex>
#include <optional>

#include "ring/words.hpp"

namespace dc::detail::ring {

/// Decides when the threads of an engine run.
///
/// A thread that finds nothing to do becomes drowsy, looks once more, and rests. Whoever may have given it work wakes
/// the drowsy. So when all rest, no lane can move until the host acts: the system is *settled*.
class Control {
 public:
  /// Counts wakings.
  using Generation = std::uint64_t;

  /// `halt` is the word that ends running launches.
  explicit Control(Word& halt) : halt_(halt) {}

  /// After a message or room for one has been published. Takes no lock unless a thread is drowsy.
  void wake() {
    // Not a load: this orders it after the caller's stores, also for TSan, which knows no fences.
    if (drowsy_.fetch_add(0) != 0) wake_all();
  }
  void wake_all();

  /// Returns once no launch runs; or false, having changed nothing, at the deadline.
  bool pause(Clock::time_point deadline);
  /// As `pause` and `resume`, but without waiting.
  void step_aside(bool aside);
  void resume() { step_aside(false); }
  /// Ends the threads for good. `pause` then waits for their launches.
  void end();

  std::optional<Generation> settled() const;
  /// Resident kernels park without their usual delay meanwhile.
  std::optional<Generation> wait_until_settled(Clock::time_point deadline);
  /// Returns at once unless the system is settled in this generation.
  void wait_while_settled(Generation generation, Clock::time_point deadline);

  // The rest is for the engine.

  void set_threads(std::size_t count) { threads_ = count; }
  /// Waits until launches may run. False if they never will.
  bool enter();
  void leave();
  bool is_interrupted() const { return load(halt_) != 0; }
  bool is_hurried() const { return hurried_.load(std::memory_order_relaxed) != 0; }
  /// Sleeps, but not past an interruption or the start of a hurry.
  void doze(Clock::duration time);
  Generation become_drowsy();
  void stay_awake() { --drowsy_; }
  /// Until the next waking. While another thread works, only for a moment, since that one may need help.
  void rest(Generation seen);

 private:
  void wake_locked();

  Word& halt_;
  alignas(64) std::atomic<std::uint32_t> drowsy_ = 0;
  alignas(64) std::atomic<std::uint32_t> hurried_ = 0;

  mutable std::mutex mutex_;
  std::condition_variable changed_;
  std::size_t threads_ = 0;
  std::size_t entered_ = 0;
  std::size_t resting_ = 0;
  std::size_t pauses_ = 0;
  Generation generation_ = 0;
  bool has_ended_ = false;
};

}  // namespace dc::detail::ring
