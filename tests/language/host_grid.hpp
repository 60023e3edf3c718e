#pragma once

#include <dotcompute/kernel.hpp>

namespace dc::test {

/// Calls `kernel(context)` for each item of a grid, one after another.
template <class Kernel>
void run_on_host(Index3 grid, Index3 group, Kernel kernel) {
  const auto groups = [](Index items, Index size) { return (items + size - 1) / size; };
  for (Index z = 0; z < grid.z; ++z) {
    for (Index y = 0; y < grid.y; ++y) {
      for (Index x = 0; x < grid.x; ++x) {
        const Index index = x % group.x + group.x * (y % group.y + group.y * (z % group.z));
        kernel(Context{.global_id = {x, y, z},
                       .local_id = {x % group.x, y % group.y, z % group.z},
                       .group_id = {x / group.x, y / group.y, z / group.z},
                       .group_size = group,
                       .group_count = {groups(grid.x, group.x), groups(grid.y, group.y), groups(grid.z, group.z)},
                       .grid_size = grid,
                       .local_index = index,
                       .subgroup_id = index / 32,
                       .lane = index % 32});
      }
    }
  }
}

}  // namespace dc::test
