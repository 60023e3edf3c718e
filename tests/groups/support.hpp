#pragma once

#include <dotcompute/dotcompute.hpp>

#include <cstddef>
#include <string>
#include <type_traits>
#include <vector>

#include "support/device_test.hpp"

namespace dc::test {

/// `make(0)`, `make(1)`, and so on.
template <class Make>
auto table(Index count, Make make) {
  std::vector<std::invoke_result_t<Make, int>> values;
  values.reserve(static_cast<std::size_t>(count));
  for (int i = 0; i < count; ++i) values.push_back(make(i));
  return values;
}

/// Sizes that are and are not whole vectors and whole subgroups, in one to three dimensions.
inline std::vector<Index3> group_shapes() {
  return {{1, 1, 1}, {5, 1, 1},   {32, 1, 1}, {33, 1, 1}, {96, 1, 1}, {1024, 1, 1},
          {8, 8, 1}, {16, 16, 1}, {64, 3, 1}, {1, 70, 1}, {7, 3, 5}};
}

inline int items_in(Index3 size) { return static_cast<int>(size.x * size.y * size.z); }

inline std::string describe(Index3 size) {
  return std::to_string(size.x) + " x " + std::to_string(size.y) + " x " + std::to_string(size.z);
}

/// Six groups, along two axes.
inline constexpr int kGroups = 6;
inline Grid six_groups(Index3 size) { return Groups{3, 2}.group(size.x, size.y, size.z); }

}  // namespace dc::test
