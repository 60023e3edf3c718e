#pragma once

#include <dotcompute/plugin.h>
#include <dotcompute/device.hpp>

#include <memory>
#include <mutex>
#include <string>
#include <vector>

#include "runtime/driver.hpp"
#include "runtime/dropped_queues.hpp"
#include "runtime/loaded_code.hpp"

namespace dc::detail {

class QueueState;
class Services;

/// What a `Device` refers to. The device is opened only when it is first used, so that listing is cheap.
class DeviceState : public std::enable_shared_from_this<DeviceState> {
 public:
  DeviceState(std::shared_ptr<Services> shared, std::shared_ptr<const PluginLibrary> opened, const std::string& backend,
              std::uint32_t index, const dc_device_info& described);

  /// Throws `ArgumentError` if `Options::targets` leaves the device nothing that it can run.
  void check_targets() const;

  std::shared_ptr<Driver> driver();
  std::shared_ptr<QueueState> new_queue();
  /// For moving data off the device without waiting behind a user's later work. Shared while anything holds it.
  std::shared_ptr<QueueState> transfer_queue();

  /// If memory is short, first waits for the work that keeps dropped buffers alive. `owner` is for the error.
  Owned<dc_allocation> allocate(std::size_t bytes, const std::string& owner);
  /// Null if the device cannot work in this host memory.
  Owned<dc_allocation> import(void* host, std::size_t bytes);

  const std::shared_ptr<Services> services;
  const std::shared_ptr<const PluginLibrary> library;
  const dc_plugin& plugin;
  const dc_device_info native;
  const DeviceInfo info;
  const std::shared_ptr<HealthRecord> health;
  const std::shared_ptr<std::mutex> collecting_traps = std::make_shared<std::mutex>();
  LoadedCode loaded_code;  ///< Outlasts the queues, whose work may use it.
  DroppedQueues dropped_queues;

 private:
  std::shared_ptr<QueueState> track(std::shared_ptr<QueueState> queue);
  void reclaim();

  std::uint32_t index_;
  std::mutex mutex_;
  std::shared_ptr<Driver> driver_;
  std::vector<std::weak_ptr<QueueState>> queues_;
  std::weak_ptr<QueueState> transfer_queue_;
};

}  // namespace dc::detail
