#include "cuda/queue.hpp"

#include <algorithm>

namespace dc::cuda {
namespace {

constexpr std::size_t kMostMarkers = 16;

bool is_ready(Result result, const char* call) {
  if (result != kNotReady) check(result, call);
  return result == kSuccess;
}

}  // namespace

Queue::Queue(Device& device) : device_(device) {
  const InContext current{device_};
  fault_ = device_.take_fault_record();
  if (const Result result = driver.cuStreamCreate(&stream_, kStreamNonBlocking); result != kSuccess) {
    device_.give_back(fault_);
    fail(result, "cuStreamCreate");
  }
}

Queue::~Queue() {
  const InContext current{device_};
  for (const Marker& marker : markers_) driver.cuEventDestroy_v2(marker.event);
  for (Event event : spare_events_) driver.cuEventDestroy_v2(event);
  driver.cuStreamDestroy_v2(stream_);
  device_.give_back(fault_);
}

std::uint64_t Queue::poll() {
  const InContext current{device_};
  const std::lock_guard lock{mutex_};
  const std::uint64_t submitted = submitted_.load(std::memory_order_acquire);
  if (is_ready(driver.cuStreamQuery(stream_), "cuStreamQuery")) return advance(submitted);
  while (!markers_.empty() && is_ready(driver.cuEventQuery(markers_.front().event), "cuEventQuery")) {
    advance(markers_.front().sequence);
  }
  // A stream that is kept busy is never idle, so a later poll needs a marker to see progress by.
  if (markers_.empty() && done_ < submitted) add_marker();
  return done_;
}

std::uint64_t Queue::wait(std::uint64_t sequence) {
  const InContext current{device_};
  std::unique_lock lock{mutex_};
  if (done_ >= sequence) return done_;
  const Marker* found = marker_after(sequence);
  const Marker until = found != nullptr ? *found : Marker{submitted_.load(std::memory_order_acquire), nullptr};
  lock.unlock();
  if (until.event != nullptr) {
    check(driver.cuEventSynchronize(until.event), "cuEventSynchronize");
  } else {
    check(driver.cuStreamSynchronize(stream_), "cuStreamSynchronize");
  }
  lock.lock();
  return advance(until.sequence);
}

void Queue::hold(Stream other, std::uint64_t sequence) {
  const std::lock_guard lock{mutex_};
  if (done_ >= sequence) return;
  const Marker* marker = marker_after(sequence);
  check(driver.cuStreamWaitEvent(other, (marker != nullptr ? *marker : add_marker()).event, 0), "cuStreamWaitEvent");
}

const Queue::Marker* Queue::marker_after(std::uint64_t sequence) const {
  const auto marker = std::ranges::lower_bound(markers_, sequence, {}, &Marker::sequence);
  return marker != markers_.end() ? &*marker : nullptr;
}

const Queue::Marker& Queue::add_marker() {
  // The newest gives way, so that the oldest stays for polls. Streams that wait for it keep their earlier point.
  if (markers_.size() == kMostMarkers) {
    spare_events_.push_back(markers_.back().event);
    markers_.pop_back();
  }
  if (spare_events_.empty()) {
    Event event = nullptr;
    check(driver.cuEventCreate(&event, kEventDisableTiming), "cuEventCreate");
    spare_events_.push_back(event);
  }
  const Marker marker{submitted_.load(std::memory_order_acquire), spare_events_.back()};
  check(driver.cuEventRecord(marker.event, stream_), "cuEventRecord");
  markers_.push_back(marker);
  spare_events_.pop_back();
  return markers_.back();
}

std::uint64_t Queue::advance(std::uint64_t done) {
  done_ = std::max(done_, done);
  while (!markers_.empty() && markers_.front().sequence <= done_) {
    spare_events_.push_back(markers_.front().event);
    markers_.erase(markers_.begin());
  }
  return done_;
}

}  // namespace dc::cuda
