#include "cuda/queue.hpp"

#include <algorithm>
#include <thread>

namespace dc::cuda {
namespace {

constexpr std::size_t kMostMarkers = 16;

/// For the result of a query or a wait. A failure of those tells the runtime that no command will touch the host's
/// memory again, so after one that has left the context alive this waits for all of its work instead.
bool is_ready(Result result, const char* call) {
  if (result == kSuccess || result == kNotReady) return result == kSuccess;
  if (status_of(result) != DC_DEVICE_LOST && driver.cuCtxSynchronize() == kSuccess) return true;
  throw backend::Failure{failure_text(result, call), DC_DEVICE_LOST};
}

/// CUDA's default is its lowest, so a normal queue has to stand above that for a low one to differ.
int stream_priority(std::int32_t priority) {
  int lowest = 0;
  int highest = 0;
  check(driver.cuCtxGetStreamPriorityRange(&lowest, &highest), "cuCtxGetStreamPriorityRange");
  if (priority == DC_PRIORITY_NORMAL) return (lowest + highest) / 2;
  return priority == DC_PRIORITY_HIGH ? highest : lowest;
}

class Counted {
 public:
  explicit Counted(std::atomic<int>& count) : count_(count) { ++count_; }
  Counted(const Counted&) = delete;
  Counted& operator=(const Counted&) = delete;
  ~Counted() { --count_; }

 private:
  std::atomic<int>& count_;
};

}  // namespace

Queue::Queue(Device& device, std::int32_t priority) : device_(device) {
  markers_.reserve(kMostMarkers);
  const InContext current{device_};
  check(driver.cuStreamCreateWithPriority(&stream_, kStreamNonBlocking, stream_priority(priority)),
        "cuStreamCreateWithPriority");
}

Queue::~Queue() {
  const InContext current{device_};
  for (const Marker& marker : markers_) driver.cuEventDestroy_v2(marker.event);
  for (Event event : spare_events_) driver.cuEventDestroy_v2(event);
  driver.cuStreamDestroy_v2(stream_);
}

std::uint64_t Queue::poll() {
  Lock lock{mutex_};
  if (done_ == submitted_.load(std::memory_order_acquire)) return done_;
  const InContext current{device_};
  poll_stream(lock);
  while (!markers_.empty() && is_ready(driver.cuEventQuery(markers_.front().event), "cuEventQuery")) {
    advance(markers_.front().sequence);
  }
  return done_;
}

void Queue::poll_stream(Lock& lock) {
  // Asked twice, so that polls which come one after another cannot keep a submission waiting.
  if (!is_submitting_) {
    const Counted on_stream{polls_on_stream_};
    if (!is_submitting_) {
      const std::uint64_t submitted = submitted_.load(std::memory_order_acquire);
      if (is_ready(driver.cuStreamQuery(stream_), "cuStreamQuery")) advance(submitted);
      // A stream that is kept busy is never idle, so a later poll needs a marker to see progress by.
      return mark_end(lock);
    }
  }
  is_marker_owed_ = true;
}

void Queue::make_way() noexcept {
  while (polls_on_stream_ != 0) std::this_thread::yield();
  if (!is_marker_owed_.exchange(false)) return;
  Lock lock{mutex_};
  mark_end(lock);
}

std::uint64_t Queue::wait(std::uint64_t sequence) {
  Lock lock{mutex_};
  if (done_ >= sequence) return done_;
  const Marker* found = marker_after(sequence);
  const Marker until = found != nullptr ? *found : Marker{submitted_.load(std::memory_order_acquire), nullptr};
  lock.unlock();
  const InContext current{device_};
  if (until.event != nullptr) {
    is_ready(driver.cuEventSynchronize(until.event), "cuEventSynchronize");
  } else {
    is_ready(driver.cuStreamSynchronize(stream_), "cuStreamSynchronize");
  }
  lock.lock();
  return advance(until.sequence);
}

void Queue::hold(Stream other, std::uint64_t sequence) {
  Lock lock{mutex_};
  if (done_ >= sequence) return;
  const Marker* marker = marker_after(sequence);
  Event event = marker != nullptr ? marker->event : add_marker(lock);
  lock.unlock();
  check(driver.cuStreamWaitEvent(other, event, 0), "cuStreamWaitEvent");
}

const Queue::Marker* Queue::marker_after(std::uint64_t sequence) const {
  const auto marker = std::ranges::lower_bound(markers_, sequence, {}, &Marker::sequence);
  return marker != markers_.end() ? &*marker : nullptr;
}

void Queue::mark_end(Lock& lock) noexcept {
  const std::uint64_t submitted = submitted_.load(std::memory_order_acquire);
  if (done_ >= submitted || marker_after(submitted) != nullptr) return;
  try {
    add_marker(lock);
  } catch (const std::exception&) {
    return;  // Progress then shows later, and a lost device at the next query.
  }
}

Event Queue::add_marker(Lock& lock) {
  Marker marker{submitted_.load(std::memory_order_acquire), nullptr};
  if (spare_events_.empty()) {
    spare_events_.reserve(event_count_ + 1);
    check(driver.cuEventCreate(&marker.event, kEventDisableTiming), "cuEventCreate");
    ++event_count_;
  } else {
    marker.event = spare_events_.back();
    spare_events_.pop_back();
  }
  lock.unlock();
  const Result result = driver.cuEventRecord(marker.event, stream_);
  lock.lock();
  if (result != kSuccess || done_ >= marker.sequence || marker_after(marker.sequence) != nullptr) {
    spare_events_.push_back(marker.event);
    check(result, "cuEventRecord");
    return marker.event;
  }
  // The newest gives way, so that the oldest stays for polls. Streams that wait for it keep their earlier point.
  if (markers_.size() == kMostMarkers) {
    spare_events_.push_back(markers_.back().event);
    markers_.pop_back();
  }
  markers_.push_back(marker);
  return marker.event;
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
