#pragma once

#include <atomic>
#include <cstdint>
#include <mutex>
#include <vector>

#include "common/status.hpp"
#include "cuda/device.hpp"

namespace dc::cuda {

/// A stream whose commands are numbered. An event goes into it only when something asks about a point in it, and then
/// at its end, so an answer may cover later commands too.
class Queue {
 public:
  /// `priority` is a DC_PRIORITY_*.
  Queue(Device& device, std::int32_t priority);
  Queue(const Queue&) = delete;
  Queue& operator=(const Queue&) = delete;
  ~Queue();

  const Device& device() const { return device_; }
  Stream stream() const { return stream_; }

  /// Calls `enqueue(stream)` with the context current.
  template <class Enqueue>
  void submit(std::uint64_t sequence, Enqueue enqueue) {
    const InContext current{device_};
    const Submission submission{*this};
    try {
      enqueue(stream_);
    } catch (const backend::Failure& failure) {
      if (failure.status() == DC_INTERRUPTED) submitted_.store(sequence, std::memory_order_release);
      throw;
    }
    submitted_.store(sequence, std::memory_order_release);
  }

  /// Both return the last command known to be done, and throw only if the device is lost.
  std::uint64_t poll();
  std::uint64_t wait(std::uint64_t sequence);
  /// Makes another stream wait for a command of this one. The context must be current.
  void hold(Stream other, std::uint64_t sequence);

 private:
  using Lock = std::unique_lock<std::mutex>;

  /// An event that was recorded after the command `sequence`.
  struct Marker {
    std::uint64_t sequence;
    Event event;
  };

  /// Keeps polls off the stream, since a command such as a copy to pageable memory can hold it for long. It places
  /// the marker that such a poll has had to leave.
  class Submission {
   public:
    explicit Submission(Queue& queue) : queue_(queue) {
      queue_.is_submitting_ = true;
      if (queue_.polls_on_stream_ != 0 || queue_.is_marker_owed_) queue_.make_way();
    }
    Submission(const Submission&) = delete;
    Submission& operator=(const Submission&) = delete;
    ~Submission() { queue_.is_submitting_.store(false, std::memory_order_release); }

   private:
    Queue& queue_;
  };

  void make_way() noexcept;

  /// These need `mutex_`. Those that get the lock release it around calls that may block.
  void poll_stream(Lock& lock);
  const Marker* marker_after(std::uint64_t sequence) const;
  /// Does its best to have a marker after the last command.
  void mark_end(Lock& lock) noexcept;
  Event add_marker(Lock& lock);
  std::uint64_t advance(std::uint64_t done);

  Device& device_;
  Stream stream_ = nullptr;
  std::atomic<std::uint64_t> submitted_ = 0;
  std::atomic<bool> is_submitting_ = false;
  std::atomic<bool> is_marker_owed_ = false;
  std::atomic<int> polls_on_stream_ = 0;

  std::mutex mutex_;
  std::uint64_t done_ = 0;
  std::vector<Marker> markers_;  ///< In order, and after `done_`.
  /// Kept until the queue goes. A thread still waiting for one that has been recorded again only waits longer.
  std::vector<Event> spare_events_;
  std::size_t event_count_ = 0;  ///< `spare_events_` has room for all.
};

}  // namespace dc::cuda
