#include "runtime/group_size.hpp"

#include <dotcompute/error.hpp>

#include <algorithm>
#include <bit>

#include "runtime/device_state.hpp"
#include "runtime/text.hpp"

namespace dc::detail {
namespace {

Index power_below(Index value) { return std::bit_floor(static_cast<std::uint64_t>(std::max<Index>(value, 1))); }

/// The smallest power of two that spans `size`, but no more than `limit`.
Index side(Index size, Index limit) {
  limit = power_below(limit);
  return size >= limit ? limit : static_cast<Index>(std::bit_ceil(static_cast<std::uint64_t>(size)));
}

Index3 default_group(Index3 grid, const dc_device_info& device, Index max_items) {
  Index items = power_below(std::min(device.preferred_group_size, max_items));
  const Index width = std::min(items, power_below(device.preferred_group_width));

  // A small grid gets smaller groups, so that every compute unit has some.
  const Index total = grid.x * grid.y * grid.z;
  while (items > width && total < 4 * items * device.compute_units) items /= 2;

  // One full vector along x, then height, whose rows share neighbours, then what is left along x again.
  const Index x = side(grid.x, std::min(width, device.max_group_extent[0]));
  const Index y = side(grid.y, std::min(items / x, device.max_group_extent[1]));
  const Index z = side(grid.z, std::min(items / (x * y), device.max_group_extent[2]));
  return {side(grid.x, std::min(items / (y * z), device.max_group_extent[0])), y, z};
}

}  // namespace

Index3 group_size(const Grid& grid, const DeviceState& device, Index max_items, std::string_view kernel) {
  if (!grid.has_group()) return default_group(grid.size(), device.native, max_items);
  const Index3 group = grid.group_size();
  const Index3 extent = device.info.max_group_extent;
  if (group.x * group.y * group.z > max_items) {
    throw ArgumentError{text("launch '", kernel, "': a group of ", shape(group), " is too large; on ", device.info.id,
                             " this kernel allows at most ", counted(max_items, "item"), " in a group")};
  }
  if (group.x > extent.x || group.y > extent.y || group.z > extent.z) {
    throw ArgumentError{text("launch '", kernel, "': a group of ", shape(group), " is too long; ", device.info.id,
                             " allows sides of at most ", extent.x, " x ", extent.y, " x ", extent.z)};
  }
  return group;
}

}  // namespace dc::detail
