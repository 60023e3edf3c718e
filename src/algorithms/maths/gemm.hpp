#pragma once

#include <dotcompute/gemm.hpp>

#include "algorithms/work.hpp"

namespace dc::detail {

/// `dc::gemm` for shapes that are known to fit.
Event multiply_matrices(const Work& work, Scalar type, const Matrices& a, const Matrices& b, const Matrices& c,
                        const GemmOptions& options);

}  // namespace dc::detail
