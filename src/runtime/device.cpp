#include <dotcompute/device.hpp>
#include <dotcompute/queue.hpp>

#include "runtime/device_state.hpp"
#include "runtime/internals.hpp"
#include "runtime/queue_state.hpp"

namespace dc {

const DeviceInfo& Device::info() const { return state_->info; }

std::uint64_t Device::available_memory() const {
  const std::shared_ptr<detail::Driver> driver = state_->driver();
  std::uint64_t bytes = 0;
  driver->call("tell how much memory is free",
               [&] { return driver->plugin.memory_available(driver->device(), &bytes); });
  return bytes;
}

Queue Device::queue() const { return detail::Internals::make<Queue>(state_->new_queue()); }

}  // namespace dc
