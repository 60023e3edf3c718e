/// How full a device is, and telling those who have asked.
#include <dotcompute/device.hpp>
#include <dotcompute/error.hpp>

#include <algorithm>
#include <atomic>
#include <mutex>
#include <optional>

#include "runtime/background.hpp"
#include "runtime/device_state.hpp"
#include "runtime/future_state.hpp"
#include "runtime/internals.hpp"
#include "runtime/services.hpp"

namespace dc {
namespace {

/// Other processes change the level too, so there is no moment to be told of.
constexpr std::chrono::milliseconds kInterval{50};

thread_local bool is_in_callback = false;

class PressureWatch : public std::enable_shared_from_this<PressureWatch> {
 public:
  PressureWatch(const Device& device, detail::Log log, std::function<void(const MemoryPressure&)> callback)
      : log_(std::move(log)), device_(device), callback_(std::move(callback)) {}

  void look_after(std::chrono::milliseconds delay) {
    detail::background::post([self = shared_from_this()] { self->look(); }, delay);
  }

  void end() {
    has_ended_ = true;
    // Two callbacks that end each other must not wait. The next look lets go of all.
    if (fork_guard_.inherited() || is_in_callback) return;
    const std::lock_guard lock{mutex_};
    device_.reset();
    callback_ = nullptr;
  }

 private:
  void look() {
    const std::lock_guard lock{mutex_};
    if (has_ended_ || detail::background::is_exiting()) return;
    MemoryPressure now{told_};
    try {
      now = device_->pressure();
    } catch (const Error& error) {
      log_(LogComponent::Memory, LogLevel::Debug, "the pressure is not known: ", error.what());
      if (device_->health().state == Health::Lost) return;
    }
    if (std::exchange(told_, now.level) != now.level) {
      log_(LogComponent::Memory, LogLevel::Info, "the memory pressure of ", device_->info().id, " is ",
           to_string(told_));
      is_in_callback = true;
      detail::call_back(log_, [&] { callback_(now); });
      is_in_callback = false;
    }
    look_after(kInterval);
  }

  const detail::Log log_;
  const detail::ForkGuard fork_guard_;
  std::atomic<bool> has_ended_ = false;
  std::mutex mutex_;
  std::optional<Device> device_;
  std::function<void(const MemoryPressure&)> callback_;
  PressureLevel told_ = PressureLevel::Normal;
};

}  // namespace

MemoryPressure Device::pressure() const {
  constexpr std::uint64_t kPercentages[] = {60, 75, 85, 95};
  const std::uint64_t total = info().memory_bytes;
  const std::uint64_t used = total - std::min(total, available_memory());
  const auto reached = [&](std::uint64_t percentage) { return used != 0 && used * 100 >= total * percentage; };
  return {static_cast<PressureLevel>(std::ranges::count_if(kPercentages, reached)), used, total};
}

Subscription Device::on_pressure(std::function<void(const MemoryPressure&)> callback) const {
  if (!callback) throw ArgumentError{"on_pressure: the callback is empty"};
  state_->driver();
  const auto watch = std::make_shared<PressureWatch>(*this, state_->services->log, std::move(callback));
  auto subscription = detail::Internals::make<Subscription>(
      std::shared_ptr<const void>{watch.get(), [watch](const void*) { watch->end(); }});
  watch->look_after({});
  return subscription;
}

}  // namespace dc
