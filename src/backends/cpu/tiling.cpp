#include "cpu/tiling.hpp"

#include <algorithm>
#include <numeric>

namespace dc::cpu {
namespace {

constexpr std::int64_t kBoxesPerThread = 32;
/// Long enough for the prefetcher, and short enough that many rows of a box fit in cache.
constexpr std::int64_t kLongestRow = 1024;
constexpr std::int64_t kVectorItems = 64;

}  // namespace

Tiling::Tiling(const dc_launch& launch, int threads) {
  std::int64_t size[3];
  for (int axis = 0; axis < 3; ++axis) {
    begin_[axis] = launch.grid_offset[axis];
    end_[axis] = launch.grid_end[axis];
    size[axis] = end_[axis] - begin_[axis];
    step_[axis] = size[axis];
    count_[axis] = 1;
  }
  const auto cut = [&](int axis, std::int64_t pieces, std::int64_t unit) {
    const std::int64_t units = steps_in(size[axis], unit);
    if (pieces == 1 || units == 1) return;
    step_[axis] = steps_in(units, pieces) * unit;
    count_[axis] = steps_in(size[axis], step_[axis]);
  };

  const std::int64_t wanted = threads * kBoxesPerThread;
  const std::int64_t row_unit = std::lcm(launch.group_size[0], kVectorItems);
  if (size[1] > 1 || size[2] > 1) cut(0, std::min(wanted, steps_in(size[0], kLongestRow)), row_unit);
  cut(2, steps_in(wanted, count_[0]), launch.group_size[2]);
  cut(1, steps_in(wanted, count_[0] * count_[2]), launch.group_size[1]);
  if (count() < wanted / 2) cut(0, steps_in(wanted, count_[1] * count_[2]), row_unit);
  // A few heavy items in small groups gain more from threads than from full vectors.
  if (count() < threads) cut(0, steps_in(threads, count_[1] * count_[2]), launch.group_size[0]);
}

dc_cpu_box Tiling::box(std::int64_t index) const {
  dc_cpu_box box;
  for (const int axis : {1, 2, 0}) {
    box.begin[axis] = begin_[axis] + index % count_[axis] * step_[axis];
    box.end[axis] = box.begin[axis] + std::min(step_[axis], end_[axis] - box.begin[axis]);
    index /= count_[axis];
  }
  return box;
}

}  // namespace dc::cpu
