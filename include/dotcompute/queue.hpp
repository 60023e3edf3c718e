#pragma once

#include <dotcompute/api.hpp>
#include <dotcompute/buffer.hpp>
#include <dotcompute/event.hpp>
#include <dotcompute/recorder.hpp>

#include <concepts>
#include <span>
#include <utility>

namespace dc {

/// Runs work on one device, in order, while the host goes on. Made by `Device::queue`; copies refer to the same queue.
/// Dropping a queue cancels nothing and does not wait, unless its device has many dropped queues that are still busy.
/// The device finishes their work before it goes itself.
class DC_API Queue : public Recorder {
 public:
  /// Blocks until all work so far is done. Throws as `Event::wait` does.
  void wait() const;
  /// Makes later work wait for an event of any queue. Work that shares a buffer is ordered without this. For an event
  /// of another device, it is the calling thread that waits.
  void after(const Event& event) const;

  /// A new buffer whose elements go straight to this device. The range is free for reuse on return.
  template <Element T, HostRangeOf<T> Range>
  Buffer<T> buffer(Range&& elements) const {
    return Buffer<T>{upload_new(std::as_bytes(detail::host_span(elements)))};
  }
  template <HostRange Range>
  auto buffer(Range&& elements) const {
    return buffer<std::remove_const_t<detail::HostElement<Range>>, Range&>(elements);
  }

  /// Enqueues a reading of the device's clock.
  Timestamp timestamp() const;
  /// Calls `enqueue`, waits for what it gave this queue, and returns how long the device took over that.
  template <std::invocable Enqueue>
  Milliseconds time(Enqueue&& enqueue) const {
    const Timestamp start = timestamp();
    std::forward<Enqueue>(enqueue)();
    return timestamp().since(start);
  }

 private:
  friend struct detail::Internals;
  explicit Queue(std::shared_ptr<detail::RecorderState> state) : Recorder(std::move(state)) {}

  detail::Region upload_new(std::span<const std::byte> bytes) const;
};

}  // namespace dc
