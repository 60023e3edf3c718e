#pragma once

#include <dotcompute/plugin_extensions.h>

#include <algorithm>
#include <cstdint>
#include <limits>

namespace dc::backend {

/// Whether a library whose sizes are `int`s can take the product.
inline bool fits_ints(const dc_gemm& gemm) {
  return std::max({gemm.m, gemm.n, gemm.k, gemm.batch, gemm.a.row_stride, gemm.b.row_stride, gemm.c.row_stride}) <=
         std::numeric_limits<int>::max();
}

}  // namespace dc::backend
