#pragma once

#include "problem.hpp"

namespace bench {

/// What `cudaLaunchKernel` takes; null for a kernel that the GPU benchmark does not have.
const void* nvcc_kernel(Kernel kernel);

}  // namespace bench
