#pragma once

namespace dc {

/// Positions and sizes. The same type as `std::int64_t`.
using Index = __INT64_TYPE__;

struct Index3 {
  Index x = 0;
  Index y = 0;
  Index z = 0;
};

#ifdef __DOTCOMPUTE__
namespace detail {
void barrier() noexcept __asm__("dc.barrier");
}  // namespace detail
#endif

/// Where a work-item stands in its launch. An axis that the grid does not use has position 0 and size 1.
struct Context {
  Index3 global_id;    ///< In the grid: `group_id * group_size + local_id`.
  Index3 local_id;     ///< In the group.
  Index3 group_id;     ///< Of the group, among the groups.
  Index3 group_size;   ///< The same for every group, also for one that the grid's edge cuts short.
  Index3 group_count;  ///< `grid_size / group_size`, rounded up.
  Index3 grid_size;
  Index local_index = 0;  ///< In the group, counting along x first, then y, then z.
  Index subgroup_id = 0;  ///< `local_index / subgroup_size`
  Index lane = 0;         ///< `local_index % subgroup_size`

  static constexpr Index subgroup_size = 32;

  /// Waits for the other items of the group. What they wrote before, to shared memory or a buffer, can then be read.
#ifdef __DOTCOMPUTE__
  // Without lines of its own, so that a debugger stops on the caller's.
  __attribute__((nodebug)) void barrier() const { detail::barrier(); }
#else
  void barrier() const {}
#endif
};

}  // namespace dc
