#include "runtime/device_state.hpp"

#include <dotcompute/error.hpp>

#include <algorithm>

#include "runtime/queue_state.hpp"
#include "runtime/services.hpp"
#include "runtime/targets.hpp"

namespace dc::detail {
namespace {

/// The back end's targets that the options ask for, whether or not this machine has them.
std::vector<std::string> asked_targets(const Services& services, const dc_plugin& plugin) {
  return matching_targets(target_list(plugin.targets), services.options.targets);
}

std::vector<std::string> allowed_targets(const Services& services, const dc_plugin& plugin,
                                         const dc_device_info& native) {
  const std::vector<std::string> supported = target_list(native.targets);
  return asked_targets(services, plugin).empty() ? supported : matching_targets(supported, services.options.targets);
}

DeviceInfo describe(const Services& services, const dc_plugin& plugin, const std::string& backend, std::uint32_t index,
                    const dc_device_info& native) {
  const auto string = [](const char* value) { return std::string{value != nullptr ? value : ""}; };
  DeviceInfo info;
  info.id = text(backend, ":", index);
  info.backend = backend;
  info.name = string(native.name);
  info.vendor = string(native.vendor);
  info.driver = string(native.driver);
  if (native.kind == DC_DEVICE_CPU) info.kind = DeviceKind::Cpu;
  if (native.kind == DC_DEVICE_GPU) info.kind = DeviceKind::Gpu;
  info.compute_units = native.compute_units;
  info.memory_bytes = native.memory_bytes;
  info.shares_host_memory = native.shares_host_memory != 0;
  info.max_group_size = native.max_group_size;
  info.max_group_extent = {native.max_group_extent[0], native.max_group_extent[1], native.max_group_extent[2]};
  info.max_shared_bytes = native.max_shared_bytes;
  info.targets = allowed_targets(services, plugin, native);
  return info;
}

}  // namespace

DeviceState::DeviceState(std::shared_ptr<Services> shared, std::shared_ptr<const PluginLibrary> opened,
                         const std::string& backend, std::uint32_t index, const dc_device_info& described)
    : services(std::move(shared)),
      library(std::move(opened)),
      plugin(library->table),
      native(described),
      info(describe(*services, plugin, backend, index, described)),
      health(std::make_shared<HealthRecord>(info.id, services->options.recovery, services->log)),
      index_(index) {}

void DeviceState::check_targets() const {
  if (!info.targets.empty()) return;
  const std::vector<std::string> asked = asked_targets(*services, plugin);
  if (asked.empty()) return;
  throw ArgumentError{text(info.id, " cannot run ", listed(asked),
                           ", which DOTCOMPUTE_TARGETS or Options::targets asks for; it can run ",
                           listed(target_list(native.targets)))};
}

std::shared_ptr<Driver> DeviceState::driver() {
  services->fork_guard.check();
  const std::lock_guard lock{mutex_};
  if (!driver_) driver_ = std::make_shared<Driver>(library, index_, info.id, services->options, health);
  return driver_;
}

std::shared_ptr<QueueState> DeviceState::new_queue() {
  check_targets();
  return track(QueueState::create(shared_from_this(), QueueState::Role::Commands));
}

std::shared_ptr<QueueState> DeviceState::track(std::shared_ptr<QueueState> queue) {
  const std::lock_guard lock{mutex_};
  std::erase_if(queues_, [](const auto& other) { return other.expired(); });
  queues_.push_back(queue);
  return queue;
}

std::shared_ptr<QueueState> DeviceState::transfer_queue() {
  {
    const std::lock_guard lock{mutex_};
    if (auto queue = transfer_queue_.lock()) return queue;
  }
  auto queue = track(QueueState::create(shared_from_this(), QueueState::Role::Transfers));
  const std::lock_guard lock{mutex_};
  transfer_queue_ = queue;
  return queue;
}

Owned<dc_allocation> DeviceState::allocate(std::size_t bytes, const std::string& owner) {
  const std::shared_ptr<Driver> open = driver();
  dc_allocation* allocation = nullptr;
  dc_status status = plugin.memory_allocate(open->device(), bytes, &allocation);
  if (status == DC_OUT_OF_MEMORY) {
    reclaim();
    status = plugin.memory_allocate(open->device(), bytes, &allocation);
  }
  if (status != DC_OK) open->fail(status, text("allocate ", bytes, " bytes for ", owner), bytes);
  return {allocation, Release{open}};
}

Owned<dc_allocation> DeviceState::import(void* host, std::size_t bytes) {
  const std::shared_ptr<Driver> open = driver();
  dc_allocation* allocation = nullptr;
  const dc_status status = plugin.memory_import(open->device(), host, bytes, &allocation);
  if (status == DC_UNSUPPORTED) return nullptr;
  if (status != DC_OK) open->fail(status, "use host memory");
  return {allocation, Release{open}};
}

void DeviceState::reclaim() {
  std::unique_lock lock{mutex_};
  const std::vector<std::weak_ptr<QueueState>> queues = queues_;
  lock.unlock();
  for (const auto& weak : queues) {
    if (const auto queue = weak.lock()) queue->release_retired();
  }
  dropped_queues.finish_all();
}

}  // namespace dc::detail
