#pragma once

#include <dotcompute/api.hpp>
#include <dotcompute/device.hpp>
#include <dotcompute/future.hpp>

#include <cstddef>
#include <memory>
#include <stop_token>
#include <vector>

namespace dc {

/// The use of a device, which ends when the last copy goes.
using DeviceLease = std::shared_ptr<const Device>;

/// Shares devices out among threads or requests. Copies refer to the same pool.
class DC_API DevicePool {
 public:
  /// Each device has at most `leases_each` leases at a time.
  explicit DevicePool(const std::vector<Device>& devices, std::size_t leases_each = 1);
  DevicePool(const DevicePool&) = default;
  DevicePool& operator=(const DevicePool&) = default;

  /// Waits its turn for the device with the fewest leases; of equals, for the first in the list. Lost devices are
  /// passed over. Throws `CancelledError`, or `DeviceLostError` if all are lost.
  DeviceLease acquire(const std::stop_token& stop = {}) const;
  /// Null if the time runs out.
  DeviceLease try_acquire(detail::Timeout timeout = {}) const;

 private:
  struct State;

  std::shared_ptr<State> state_;
};

}  // namespace dc
