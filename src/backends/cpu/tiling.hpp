#pragma once

#include <dotcompute/plugin.h>

#include <cstdint>

namespace dc::cpu {

/// A grid cut into boxes of whole groups: enough of them to keep all threads busy to the end when items differ in
/// cost, and shaped so that a box's rows share what they read while it is still in cache.
class Tiling {
 public:
  Tiling() = default;
  Tiling(const dc_launch& launch, int threads);

  std::int64_t count() const { return count_[0] * count_[1] * count_[2]; }
  std::int64_t items_in_a_box() const { return step_[0] * step_[1] * step_[2]; }
  /// Boxes run down y first, so that the next one reads the same columns.
  dc_cpu_box box(std::int64_t index) const;

 private:
  std::int64_t begin_[3] = {};
  std::int64_t end_[3] = {};
  std::int64_t step_[3] = {};
  std::int64_t count_[3] = {};
};

/// `value / step`, rounded up, for any positive numbers.
inline std::int64_t steps_in(std::int64_t value, std::int64_t step) { return (value - 1) / step + 1; }

}  // namespace dc::cpu
