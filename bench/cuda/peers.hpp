/// The contestants that use the CUDA runtime, on its first device. They are timed as `Clock::Device` says.
#pragma once

#include "contest.hpp"

namespace bench {

/// The kernels of nvcc_kernels.cu, with or without `__restrict__`.
Contestant nvcc_contestant(bool is_restricted);

/// A `cudaMemcpyAsync` within the device that reads and writes as many bytes in all as a streaming kernel does.
Contestant memcpy_contestant();

}  // namespace bench
