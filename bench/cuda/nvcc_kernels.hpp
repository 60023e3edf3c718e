#pragma once

#include <string_view>

namespace bench {

/// What `cudaLaunchKernel` takes; null if there is no kernel of that name.
const void* nvcc_kernel(std::string_view name);
/// The same kernel with `__restrict__` on every pointer.
const void* restricted_nvcc_kernel(std::string_view name);

}  // namespace bench
