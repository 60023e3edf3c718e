/// The peer on the GPU: the driver API, with nothing in between.
#pragma once

#include <cstddef>
#include <vector>

#include "cuda/driver.hpp"

namespace bench {

/// Makes the first GPU's primary context current. What it hands out lasts as long as the process.
class RawCuda {
 public:
  /// Throws `Absent` if there is no driver or no GPU.
  RawCuda();

  dc::cuda::Stream stream() const;
  dc::cuda::Address allocate(std::size_t bytes) const;
  dc::cuda::Address buffer(const std::vector<float>& values) const;
  /// cuMemcpyHtoD and cuMemcpyDtoH, which cudaMemcpy calls. They return when the data has arrived.
  void upload(const std::vector<float>& from, dc::cuda::Address to) const;
  void download(dc::cuda::Address from, std::vector<float>& to) const;

  dc::cuda::Context context = nullptr;
  /// The kernels of kernels.cpp as CUDA would have them: `add(a, b, sum, int count)`, `iterate(values, int steps)`.
  dc::cuda::Function add = nullptr;
  dc::cuda::Function iterate = nullptr;
  dc::cuda::Function mirror = nullptr;  ///< Of graph_kernels.cpp: `mirror(from, to, int count)`.
};

}  // namespace bench
