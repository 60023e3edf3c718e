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

std::uint64_t new_id() {
  static std::atomic<std::uint64_t> count = 0;
  return ++count;
}

std::uint64_t tag_of(const bundle::Kernel* kernel) { return reinterpret_cast<std::uintptr_t>(kernel); }

KernelError describe_fault(const dc_fault& fault, const bundle::Kernel* kernel, const std::string& device) {
  const std::string name = kernel != nullptr ? kernel->signature.name : "?";
  const bundle::TrapSite site = kernel != nullptr && fault.site < kernel->traps.size()
                                    ? kernel->traps[fault.site]
                                    : bundle::TrapSite{"?", "an unknown trap"};
  return {text(site.location, ": ", site.message, ", in kernel '", name, "' at item (", fault.item[0], ", ",
               fault.item[1], ", ", fault.item[2], ") on ", device),
          name,
          site.location,
          {fault.item[0], fault.item[1], fault.item[2]}};
}

}  // namespace

QueueState::QueueState(std::shared_ptr<DeviceState> device)
    : RecorderState(std::move(device)), driver_(this->device()->driver()), id_(new_id()) {
  dc_queue* queue = nullptr;
  driver_->check(driver_->plugin.queue_create(driver_->device(), &queue, &fault_), "create a queue");
  queue_ = {queue, Release{driver_}};
}

QueueState::~QueueState() {
  if (driver_->fork_guard.inherited()) return;
  try {
    wait(submitted());
  } catch (const KernelError& error) {
    device()->services->log(LogLevel::Error, "nothing waited for this failure: ", error.what());
  } catch (const std::exception& error) {
    // Usual while the process exits, if the driver has shut down first.
    device()->services->log(LogLevel::Debug, "while dropping a queue: ", error.what());
  }
}

template <class Command>
std::uint64_t QueueState::submit(std::string_view action, Command command) {
  driver_->fork_guard.check();
  const std::lock_guard lock{mutex_};
  const std::uint64_t sequence = submitted() + 1;
  const dc_status status = command(sequence);
  driver_->check(status, action);
  submitted_.store(sequence, std::memory_order_release);
  return sequence;
}

std::uint64_t QueueState::submit_launch(dc_launch& launch, const std::shared_ptr<ModuleState>& module,
                                        const bundle::Kernel& kernel) {
  launch.tag = tag_of(&kernel);
  return submit("launch a kernel", [&](std::uint64_t sequence) {
    auto running = std::ranges::find(running_, &kernel, &Running::kernel);
    if (running == running_.end()) {
      std::uint64_t done = 0;
      if (running_.size() >= kLongList && driver_->plugin.queue_poll(queue_.get(), &done) == DC_OK) {
        advance(done);
        release_finished();
      }
      running = running_.insert(running_.end(), {&kernel, 0, module});
    }
    const dc_status status = driver_->plugin.launch(queue_.get(), sequence, &launch);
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
  if (&other == this || other.is_done(sequence)) return;
  if (other.driver_ != driver_) return other.settle(sequence);

  driver_->fork_guard.check();
  const std::lock_guard lock{mutex_};
  if (followed_.size() >= kLongList) followed_.clear();
  auto followed = std::ranges::find(followed_, other.id_, &Followed::queue);
  if (followed == followed_.end()) followed = followed_.insert(followed, {other.id_, 0});
  if (followed->sequence >= sequence) return;
  driver_->check(driver_->plugin.follow(queue_.get(), submitted() + 1, other.queue_.get(), sequence),
                 "order two queues");
  ++submitted_;
  followed->sequence = sequence;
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
    device()->services->log(LogLevel::Debug, "while dropping a buffer: ", error.what());
  }
}

void QueueState::report_fault() {
  if (!has_fault()) return;
  const std::lock_guard lock{mutex_};
  if (!has_fault()) return;

  // The record is whole, and safe to clear, only while nothing runs.
  std::uint64_t done = 0;
  driver_->check(driver_->plugin.queue_wait(queue_.get(), submitted(), &done), "finish a kernel that trapped");
  advance(done);
  const dc_fault fault = *fault_;
  __atomic_store_n(&fault_->claimed, 0, __ATOMIC_RELEASE);
  const auto running =
      std::ranges::find(running_, fault.tag, [](const Running& entry) { return tag_of(entry.kernel); });
  throw describe_fault(fault, running != running_.end() ? running->kernel : nullptr, driver_->id);
}

void QueueState::retire(std::uint64_t sequence, std::shared_ptr<const void> object) {
  const std::lock_guard lock{mutex_};
  if (!is_done(sequence)) retired_.push_back({sequence, std::move(object)});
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
  std::uint64_t known = done_.load(std::memory_order_relaxed);
  while (known < done && !done_.compare_exchange_weak(known, done, std::memory_order_acq_rel)) {
  }
}

void QueueState::release_finished() {
  // Read before the fault, so that a kernel counted as done cannot trap unseen.
  const std::uint64_t done = done_.load(std::memory_order_acquire);
  if (!has_fault()) std::erase_if(running_, [&](const Running& running) { return running.sequence <= done; });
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
