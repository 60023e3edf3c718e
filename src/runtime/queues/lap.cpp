#include "runtime/queues/lap.hpp"

#include "runtime/queues/queue_state.hpp"

namespace dc::detail {

Lap::Lap(QueueState& queue, std::weak_ptr<QueueState> owner, bool is_timed_already) noexcept
    : queue_(std::move(owner)) {
  try {
    if (queue.driver().library->timing != nullptr && !is_timed_already) {
      Stamp start;
      Stamp end;
      command_ = queue.time_next(start, end);
      if (command_ == 0) return;
      start_ = std::move(start.handle);
      end_ = std::move(end.handle);
    } else {
      TimestampState start = queue.submit_timestamp();
      command_ = start.sequence + 1;
      start_ = std::move(start.handle);
    }
  } catch (const std::exception&) {
    command_ = 0;
  }
}

void Lap::end(QueueState& queue, std::uint64_t command) noexcept {
  last_ = command;
  // An instrument's own timestamps lie next to the command.
  const std::uint64_t slack = end_ ? 0 : 1;
  if (command_ == 0 || command - command_ > slack) return start_.reset();
  try {
    if (end_) return;
    TimestampState end = queue.submit_timestamp();
    last_ = end.sequence;
    end_ = std::move(end.handle);
  } catch (const std::exception&) {
    start_.reset();
  }
}

bool Lap::is_over(bool may_poll) const {
  const std::shared_ptr<QueueState> queue = queue_.lock();
  return !queue || queue->is_done(last_) || (may_poll && queue->try_poll(last_));
}

std::optional<double> Lap::milliseconds(const Driver& driver) const {
  double time = 0;
  const auto read = [&] { return driver.plugin.timestamp_elapsed(driver.device(), start_.get(), end_.get(), &time); };
  if (!start_ || !end_ || driver.attempt(read) != DC_OK) return std::nullopt;
  return time;
}

}  // namespace dc::detail
