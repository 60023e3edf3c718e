/// Matrix products by OpenBLAS, or on macOS by Accelerate, which is opened at the first one.
#pragma once

#include <dotcompute/plugin_extensions.h>

#include <functional>

namespace dc::cpu {

bool blas_supports(const dc_gemm& gemm);
/// The call, which needs nothing of `gemm` any more. The library spreads it over threads of its own.
std::function<void()> blas_call(const dc_gemm& gemm);

}  // namespace dc::cpu
