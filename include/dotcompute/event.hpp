#pragma once

#include <dotcompute/api.hpp>

#include <chrono>
#include <cstdint>
#include <memory>

namespace dc {
namespace detail {
class QueueState;
struct TimestampState;
struct Internals;
}  // namespace detail

/// A point in a queue's work. It costs nothing until it is used, and it is fine to drop one.
class DC_API Event {
 public:
  /// Already complete.
  Event() = default;

  /// Blocks until the work up to this point is done; a device may also finish later work of the queue first. Throws
  /// `KernelError` or `DeviceError` for a failure that no wait has reported yet, in the queue or in work that it
  /// was ordered after.
  void wait() const;
  /// Whether that work is done. Never blocks.
  bool ready() const;

 private:
  friend struct detail::Internals;

  std::shared_ptr<detail::QueueState> queue_;
  std::uint64_t sequence_ = 0;
};

/// `count()` is a `double`.
using Milliseconds = std::chrono::duration<double, std::milli>;

/// When a queue reached a point, on the device's own clock. Made by `Queue::timestamp`.
class DC_API Timestamp {
 public:
  Timestamp(const Timestamp&) = default;
  Timestamp& operator=(const Timestamp&) = default;

  /// Waits for both, which must be of one device.
  Milliseconds since(const Timestamp& earlier) const;

 private:
  friend struct detail::Internals;
  explicit Timestamp(std::shared_ptr<detail::TimestampState> state) : state_(std::move(state)) {}

  std::shared_ptr<detail::TimestampState> state_;
};

}  // namespace dc
