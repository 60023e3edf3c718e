#include <dotcompute/error.hpp>
#include <dotcompute/queue.hpp>

#include "runtime/device_state.hpp"
#include "runtime/internals.hpp"
#include "runtime/queue_state.hpp"
#include "runtime/storage.hpp"
#include "runtime/text.hpp"

namespace dc {

using detail::Internals;
using detail::QueueState;

struct detail::TimestampState {
  std::shared_ptr<QueueState> queue;
  std::uint64_t sequence = 0;
  std::shared_ptr<dc_timestamp> handle;
};

namespace {

QueueState& state_of(const Queue& queue) { return static_cast<QueueState&>(Internals::state(queue)); }

}  // namespace

void Queue::wait() const {
  QueueState& state = state_of(*this);
  state.wait(state.submitted());
}

void Queue::after(const Event& event) const {
  if (QueueState* other = Internals::queue(event)) state_of(*this).follow(*other, Internals::sequence(event));
}

Timestamp Queue::timestamp() const {
  auto made = std::make_shared<detail::TimestampState>();
  made->queue = state_of(*this).handle();
  made->sequence = made->queue->submit_timestamp(made->handle);
  return Internals::make<Timestamp>(std::move(made));
}

detail::Region Queue::upload_new(std::span<const std::byte> bytes) const {
  state_of(*this).driver().fork_guard.check();
  detail::Region region{std::make_shared<detail::Storage>(bytes.size(), false), 0, bytes.size()};
  // Not through this queue, since the caller would wait for all its earlier work.
  const std::shared_ptr<QueueState> transfers = state_of(*this).device()->transfer_queue();
  transfers->upload(bytes.data(), {region.storage.get(), range_of(region), Access::Overwrite}).wait();
  return region;
}

void Event::wait() const {
  if (queue_) queue_->wait(sequence_);
}

bool Event::ready() const { return !queue_ || queue_->poll(sequence_); }

Milliseconds Timestamp::since(const Timestamp& earlier) const {
  const detail::TimestampState& from = *earlier.state_;
  const detail::Driver& driver = state_->queue->driver();
  if (&from.queue->driver() != &driver) {
    throw ArgumentError{detail::text("since: a timestamp of ", driver.id, " cannot be compared with one of ",
                                     from.queue->driver().id, "; take both on one device of one runtime")};
  }
  state_->queue->wait(state_->sequence);
  from.queue->wait(from.sequence);
  double milliseconds = 0;
  driver.call("read the clock", [&] {
    return driver.plugin.timestamp_elapsed(driver.device(), from.handle.get(), state_->handle.get(), &milliseconds);
  });
  return Milliseconds{milliseconds};
}

}  // namespace dc
