#pragma once

#include <dotcompute/grid.hpp>

#include <string_view>

namespace dc::detail {

class DeviceState;

/// The grid's own group, checked against the device's limits and the kernel's `max_items`; or else a good one. The
/// grid is not empty.
Index3 group_size(const Grid& grid, const DeviceState& device, Index max_items, std::string_view kernel);

}  // namespace dc::detail
