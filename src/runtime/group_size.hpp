#pragma once

#include <dotcompute/plugin.h>
#include <dotcompute/grid.hpp>
#include <dotcompute/signature.hpp>

namespace dc::detail {

class DeviceState;

/// Throws `ArgumentError` unless the kernel's attributes allow the device.
void check_backend(const Signature& kernel, const DeviceState& device);

/// The grid with the kernel's `DC_GROUP_SIZE`, if it has one. Throws `ArgumentError` for a group, or the lack of one,
/// that the kernel rules out on every device.
Grid settle_grid(const Grid& grid, const Signature& kernel);

/// A good group for a grid that is not empty, within the device's limits and the kernel's `max_items`.
Index3 pick_group(Index3 grid, const dc_device_info& device, Index max_items, const Signature& kernel);

/// A settled grid's own group, checked against the device's limits and the kernel's `max_items`; or else a good one.
/// The grid is not empty.
Index3 group_size(const Grid& grid, const DeviceState& device, Index max_items, const Signature& kernel);

}  // namespace dc::detail
