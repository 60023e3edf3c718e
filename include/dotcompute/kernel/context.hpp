#pragma once

namespace dc {

/// Positions and sizes. The same type as `std::int64_t`.
using Index = __INT64_TYPE__;

struct Index3 {
  Index x = 0;
  Index y = 0;
  Index z = 0;
};

/// Where a work-item stands in its launch. An axis that the grid does not use has position 0 and size 1.
struct Context {
  Index3 global_id;    ///< In the grid: `group_id * group_size + local_id`.
  Index3 local_id;     ///< In the group.
  Index3 group_id;     ///< Of the group, among the groups.
  Index3 group_size;   ///< The same for every group, also for one that the grid's edge cuts short.
  Index3 group_count;  ///< `grid_size / group_size`, rounded up.
  Index3 grid_size;
};

}  // namespace dc
