#include "runtime/queue_state.hpp"

#include <dotcompute/error.hpp>

#include <algorithm>

#include "bundle/bundle.hpp"
#include "runtime/device_state.hpp"
#include "runtime/services.hpp"

namespace dc::detail {
namespace {

/// Lists of this length are cleaned before they grow.
constexpr std::size_t kLongList = 32;

}  // namespace

std::shared_ptr<QueueState> QueueState::create(std::shared_ptr<DeviceState> device, Role role) {
  const auto state = std::make_shared<QueueState>(std::move(device), role);
  state->self_ = state;
  std::shared_ptr<QueueState> handle{state.get(), [owner = state](QueueState* queue) mutable {
                                       const std::shared_ptr<DeviceState> left = queue->leave_device();
                                       left->dropped_queues.add(std::move(owner));
                                     }};
  state->handle_ = handle;
  return handle;
}

QueueState::QueueState(std::shared_ptr<DeviceState> device, Role role)
    : RecorderState(std::move(device)),
      services_(this->device()->services),
      driver_(this->device()->driver()),
      collecting_(this->device()->collecting_traps),
      role_(role),
      journals_(services_, driver_) {
  dc_queue* queue = nullptr;
  driver_->call("create a queue",
                [&] { return driver_->plugin.queue_create(driver_->device(), DC_PRIORITY_NORMAL, &queue, &fault_); });
  queue_ = {queue, Release{driver_}};
}

void QueueState::finish() noexcept {
  try {
    settle(submitted());
    collect_traps();
    const std::lock_guard lock{mutex_};
    if (has_fault()) own_trap();  // Which logs itself if it goes unreported.
    adopt_reports();
    release_finished();
  } catch (const std::exception& error) {
    // Usual while the process exits, if the driver has shut down first.
    services_->log(LogComponent::Device, LogLevel::Debug, "while dropping a queue: ", error.what());
    const std::lock_guard collecting{*collecting_};
    std::deque<Source> sources;  // Queues that follow each other would otherwise keep each other.
    const std::lock_guard lock{mutex_};
    sources.swap(sources_);
  }
}

template <class Command>
std::uint64_t QueueState::submit(std::string_view action, Command command) {
  driver_->fork_guard.check();
  const std::lock_guard lock{mutex_};
  const std::uint64_t sequence = submitted() + 1;
  driver_->call(action, [&] { return command(sequence); });
  submitted_.store(sequence, std::memory_order_release);
  return sequence;
}

std::uint64_t QueueState::submit_launch(dc_launch& launch, std::span<dc_binding> bindings,
                                        const std::shared_ptr<ModuleState>& module, const bundle::Kernel& kernel,
                                        std::unique_ptr<Journal> journal) {
  return submit("launch a kernel", [&](std::uint64_t sequence) {
    auto running = std::ranges::find(running_, &kernel, &Running::kernel);
    if (running == running_.end()) {
      std::uint64_t done = 0;
      if (running_.size() >= kLongList && driver_->plugin.queue_poll(queue_.get(), &done) == DC_OK) {
        advance(done);
        release_finished();
      }
      if (++last_kernel_number_ == 0) ++last_kernel_number_;
      running = running_.insert(running_.end(), {&kernel, last_kernel_number_, 0, module});
    }
    launch.tag = Tag{running->number, static_cast<std::uint32_t>(sequence)}.bits();
    const bool has_journal = journal != nullptr;
    if (has_journal) {
      const std::uint32_t own = launch.binding_count++;
      bindings[own] = journals_.begin(std::move(journal), sequence, bindings.first(own));
    }
    const dc_status status = driver_->plugin.launch(queue_.get(), sequence, &launch);
    if (status != DC_OK && has_journal) journals_.cancel();
    if (status != DC_OK) driver_->fail(status, text("launch '", kernel.signature.name, "'"));
    running->sequence = sequence;
    return status;
  });
}

std::uint64_t QueueState::submit_copy(const dc_binding& from, const dc_binding& to) {
  return submit("copy", [&](std::uint64_t next) { return driver_->plugin.copy(queue_.get(), next, &from, &to); });
}

std::uint64_t QueueState::submit_upload(const std::byte* from, const dc_binding& to) {
  return submit("upload", [&](std::uint64_t next) { return driver_->plugin.upload(queue_.get(), next, from, &to); });
}

std::uint64_t QueueState::submit_download(const dc_binding& from, std::byte* to) {
  return submit("download",
                [&](std::uint64_t next) { return driver_->plugin.download(queue_.get(), next, &from, to); });
}

std::uint64_t QueueState::submit_fill(const dc_binding& to, std::span<const std::byte> pattern) {
  // Devices fill short patterns best, and the commonest element of any size is all zeros.
  for (const std::size_t period : {1, 2, 4}) {
    if (pattern.size() % period == 0 &&
        std::ranges::equal(pattern.subspan(period), pattern.first(pattern.size() - period))) {
      pattern = pattern.first(period);
      break;
    }
  }
  {
    driver_->fork_guard.check();
    const std::lock_guard lock{mutex_};
    const dc_status status = driver_->plugin.fill(queue_.get(), submitted() + 1, &to, pattern.data(), pattern.size());
    if (status == DC_OK) return ++submitted_;
    if (status != DC_UNSUPPORTED) driver_->fail(status, "fill");
  }
  return fill_by_doubling(to, pattern);
}

std::uint64_t QueueState::fill_by_doubling(const dc_binding& to, std::span<const std::byte> pattern) {
  constexpr std::uint64_t kSeedBytes = 16 << 10;
  const auto seed = std::make_shared<std::vector<std::byte>>();
  while (seed->size() < std::min(to.length, kSeedBytes)) seed->insert(seed->end(), pattern.begin(), pattern.end());

  std::uint64_t sequence = submit_upload(seed->data(), {to.allocation, to.offset, seed->size(), DC_ACCESS_WRITE});
  retire(sequence, seed);
  for (std::uint64_t filled = seed->size(); filled < to.length; filled *= 2) {
    const std::uint64_t length = std::min(filled, to.length - filled);
    sequence = submit_copy({to.allocation, to.offset, length, DC_ACCESS_READ},
                           {to.allocation, to.offset + filled, length, DC_ACCESS_WRITE});
  }
  return sequence;
}

std::uint64_t QueueState::submit_timestamp(std::shared_ptr<dc_timestamp>& timestamp) {
  dc_timestamp* made = nullptr;
  const std::uint64_t sequence = submit(
      "read the clock", [&](std::uint64_t next) { return driver_->plugin.timestamp(queue_.get(), next, &made); });
  timestamp = {made, Release{driver_}};
  retire(sequence, timestamp);
  return sequence;
}

void QueueState::follow(QueueState& other, std::uint64_t sequence) {
  if (&other == this) return;
  other.driver_->fork_guard.check();
  // Text comes out when its launch is found to be done, so only waiting keeps it in order.
  if (other.driver_ != driver_ || other.journals_.may_print_up_to(sequence)) other.settle(sequence);
  if (other.is_done(sequence)) return inherit_traps(other, sequence);

  driver_->fork_guard.check();
  std::unique_lock lock{mutex_};
  const auto covers = [&](const Source& source) {
    return source.followed.queue.get() == &other && source.followed.sequence >= sequence;
  };
  const auto recent = static_cast<std::ptrdiff_t>(std::min(sources_.size(), kLongList));
  if (std::any_of(sources_.end() - recent, sources_.end(), covers)) return;
  const std::uint64_t command = submitted() + 1;
  driver_->call("order two queues",
                [&] { return driver_->plugin.follow(queue_.get(), command, other.queue_.get(), sequence); });
  has_upstream_.store(true, std::memory_order_release);
  ++submitted_;
  sources_.push_back({{other.self_.lock(), sequence}, command});
  if (sources_.size() % kLongList != 0) return;
  lock.unlock();
  poll(command);
  collect_traps();
}

bool QueueState::poll(std::uint64_t sequence) {
  driver_->fork_guard.check();
  if (is_done(sequence)) return true;
  std::uint64_t done = 0;
  if (const dc_status status = driver_->plugin.queue_poll(queue_.get(), &done); status != DC_OK) fail(status);
  advance(done);
  if (const std::unique_lock lock{mutex_, std::try_to_lock}) release_finished();
  return is_done(sequence);
}

void QueueState::settle(std::uint64_t sequence) {
  driver_->fork_guard.check();
  if (is_done(sequence)) return;
  std::uint64_t done = 0;
  if (const dc_status status = driver_->plugin.queue_wait(queue_.get(), sequence, &done); status != DC_OK) fail(status);
  advance(done);
  if (const std::unique_lock lock{mutex_, std::try_to_lock}) release_finished();
}

bool QueueState::try_poll(std::uint64_t sequence) noexcept {
  try {
    return poll(sequence);
  } catch (const std::exception&) {
    return true;
  }
}

void QueueState::try_settle(std::uint64_t sequence) noexcept {
  try {
    settle(sequence);
  } catch (const std::exception& error) {
    services_->log(LogComponent::Device, LogLevel::Debug, "while dropping a buffer: ", error.what());
  }
}

void QueueState::retire(std::uint64_t sequence, std::shared_ptr<const void> object, std::size_t bytes) {
  std::unique_lock lock{mutex_};
  if (bytes != 0 && retired_bytes() > kMostRetiredBytes) {
    std::ranges::sort(retired_, {}, &Retired::sequence);
    auto last = retired_.begin();
    for (std::size_t left = retired_bytes() - last->bytes; left > kMostRetiredBytes; left -= last->bytes) ++last;
    const std::uint64_t enough = last->sequence;
    lock.unlock();
    try_settle(enough);
    lock.lock();
    release_finished();
  }
  if (is_done(sequence)) return;
  retired_.push_back({sequence, std::move(object), bytes});
  retired_bytes_ += bytes;
}

void QueueState::release_retired() {
  std::unique_lock lock{mutex_};
  std::uint64_t last = 0;
  for (const Retired& retired : retired_) last = std::max(last, retired.sequence);
  lock.unlock();
  settle(last);
  lock.lock();
  release_finished();
}

void QueueState::advance(std::uint64_t done) {
  journals_.read(done);
  std::uint64_t known = done_.load(std::memory_order_relaxed);
  while (known < done && !done_.compare_exchange_weak(known, done, std::memory_order_acq_rel)) {
  }
}

void QueueState::release_finished() {
  // Read before the fault, so that a kernel counted as done cannot trap unseen.
  const std::uint64_t done = done_.load(std::memory_order_acquire);
  if (!has_fault()) std::erase_if(running_, [&](const Running& running) { return running.sequence <= done; });
  for (const Retired& retired : retired_) {
    if (retired.sequence <= done) retired_bytes_ -= retired.bytes;
  }
  std::erase_if(retired_, [&](const Retired& retired) { return retired.sequence <= done; });
}

void QueueState::fail(dc_status status) {
  std::vector<std::string> names;
  {
    const std::lock_guard lock{mutex_};
    for (const Running& running : running_) names.push_back(text("'", running.kernel->signature.name, "'"));
  }
  driver_->fail(status, names.empty() ? "finish its work" : text("finish work that includes ", listed(names)));
}

}  // namespace dc::detail
