#pragma once

#include <atomic>
#include <cstdint>
#include <mutex>
#include <vector>

#include "cuda/device.hpp"

namespace dc::cuda {

/// A stream whose commands are numbered. An event goes into it only when something asks about a point in it, and then
/// at its end, so an answer may cover later commands too.
class Queue {
 public:
  explicit Queue(Device& device);
  Queue(const Queue&) = delete;
  Queue& operator=(const Queue&) = delete;
  ~Queue();

  const Device& device() const { return device_; }
  FaultRecord fault() const { return fault_; }

  /// Calls `enqueue(stream)` with the context current.
  template <class Enqueue>
  void submit(std::uint64_t sequence, Enqueue enqueue) {
    const InContext current{device_};
    enqueue(stream_);
    submitted_.store(sequence, std::memory_order_release);
  }

  /// Both return the last command known to be done.
  std::uint64_t poll();
  std::uint64_t wait(std::uint64_t sequence);
  /// Makes another stream wait for a command of this one. The context must be current.
  void hold(Stream other, std::uint64_t sequence);

 private:
  /// An event that was recorded after the command `sequence`.
  struct Marker {
    std::uint64_t sequence;
    Event event;
  };

  /// These need `mutex_`.
  const Marker* marker_after(std::uint64_t sequence) const;
  const Marker& add_marker();
  std::uint64_t advance(std::uint64_t done);

  Device& device_;
  FaultRecord fault_{};
  Stream stream_ = nullptr;
  std::atomic<std::uint64_t> submitted_ = 0;

  std::mutex mutex_;
  std::uint64_t done_ = 0;
  std::vector<Marker> markers_;  ///< In order, and after `done_`.
  /// Kept until the queue goes. A thread still waiting for one that has been recorded again only waits longer.
  std::vector<Event> spare_events_;
};

}  // namespace dc::cuda
