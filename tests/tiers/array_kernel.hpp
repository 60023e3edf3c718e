#pragma once

#include <dotcompute/kernel/context.hpp>

#include <cstdint>
#include <string>

namespace dc::test {

/// A seeded kernel of the kind that variants change most: neighbours in an array, short loops, boundaries, records and
/// tiles. Its parameters are
///
///   (dc::Context, dc::Span<const float> in, dc::Span<const int> picks, dc::Span<float> out, dc::Span<float> twin,
///    dc::Span<int> counts, int w, int h, int d, int r, float f)
///
/// for a grid of at least w x h x d, and `r` from 1 to 3. An item uses only its own elements of `out` and `twin`, so
/// those two may be the same. `picks` are below 64, and `counts` has as many.
struct ArrayKernel {
  static constexpr Index kMargin = 8;  ///< Elements that it may read beyond the grid, along each axis.
  static constexpr Index kFields = 8;  ///< The most elements of a buffer for each item.

  std::string source;
  int rank = 1;
  Index3 group{0, 0, 0};  ///< Zeros if it cannot see its group. Otherwise the grid must be a multiple.
};

ArrayKernel array_kernel(std::uint32_t seed);

}  // namespace dc::test
