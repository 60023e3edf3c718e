#include "runtime/driver.hpp"

#include <dotcompute/error.hpp>

#include "runtime/text.hpp"

namespace dc::detail {

std::string last_error(const dc_plugin& plugin) {
  const char* reason = plugin.last_error();
  return reason != nullptr && *reason != '\0' ? reason : "the back end gave no reason";
}

Driver::Driver(const dc_plugin& table, std::uint32_t index, std::string device_id)
    : plugin(table), id(std::move(device_id)) {
  dc_device* opened = nullptr;
  check(plugin.device_open(index, &opened), "open the device");
  device_ = opened;
}

Driver::~Driver() {
  if (!fork_guard.inherited()) plugin.device_close(device_);
}

void Driver::fail(dc_status status, std::string_view action, std::uint64_t requested_bytes) const {
  std::string message = text(id, ": cannot ", action, ": ", last_error(plugin));
  if (status != DC_OUT_OF_MEMORY) throw DeviceError{message};
  std::uint64_t available = 0;
  if (device_ != nullptr && plugin.memory_available(device_, &available) == DC_OK) {
    message += text("; ", available, " bytes are available");
  }
  throw OutOfMemoryError{message, requested_bytes, available};
}

void Release::operator()(dc_allocation* allocation) const {
  if (!driver->fork_guard.inherited()) driver->plugin.memory_release(driver->device(), allocation);
}

void Release::operator()(dc_module* module) const {
  if (!driver->fork_guard.inherited()) driver->plugin.module_release(module);
}

void Release::operator()(dc_queue* queue) const {
  if (!driver->fork_guard.inherited()) driver->plugin.queue_release(queue);
}

void Release::operator()(dc_timestamp* timestamp) const {
  if (!driver->fork_guard.inherited()) driver->plugin.timestamp_release(driver->device(), timestamp);
}

}  // namespace dc::detail
