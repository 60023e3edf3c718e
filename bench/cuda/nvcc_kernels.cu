// ../kernels.cpp and ../group_kernels.cpp in CUDA. Those of the first test their bounds, as CUDA code must to be right
// for any size.
#include "cuda/nvcc_kernels.hpp"

namespace {

__global__ void add(const float* a, const float* b, float* sum, int n) {
  const int i = blockIdx.x * blockDim.x + threadIdx.x;
  if (i < n) sum[i] = a[i] + b[i];
}

__global__ void scale(const float* x, float* y, int n, float factor) {
  const int i = blockIdx.x * blockDim.x + threadIdx.x;
  if (i < n) y[i] = factor * x[i];
}

__global__ void matmul(const float* a, const float* b, float* c, int n) {
  const int column = blockIdx.x * blockDim.x + threadIdx.x;
  const int row = blockIdx.y * blockDim.y + threadIdx.y;
  if (column >= n || row >= n) return;
  float sum = 0;
  for (int k = 0; k < n; ++k) sum += a[row * n + k] * b[k * n + column];
  c[row * n + column] = sum;
}

__global__ void mandelbrot(int* counts, int n, int limit) {
  const int column = blockIdx.x * blockDim.x + threadIdx.x;
  const int row = blockIdx.y * blockDim.y + threadIdx.y;
  if (column >= n || row >= n) return;
  const float cx = -2.0f + 3.0f * column / n;
  const float cy = -1.5f + 3.0f * row / n;
  float x = 0;
  float y = 0;
  int count = 0;
  while (count < limit && x * x + y * y <= 4.0f) {
    const float next = x * x - y * y + cx;
    y = 2.0f * x * y + cy;
    x = next;
    ++count;
  }
  counts[row * n + column] = count;
}

__global__ void convolve(const float* image, const float* weights, float* result, int n, int radius) {
  const int column = blockIdx.x * blockDim.x + threadIdx.x;
  const int row = blockIdx.y * blockDim.y + threadIdx.y;
  if (column >= n || row >= n) return;
  const int side = 2 * radius + 1;
  const int stride = n + 2 * radius;
  float sum = 0;
  for (int dy = 0; dy < side; ++dy) {
    for (int dx = 0; dx < side; ++dx) sum += weights[dy * side + dx] * image[(row + dy) * stride + column + dx];
  }
  result[row * n + column] = sum;
}

__global__ __launch_bounds__(256) void tiled_matmul(const float* a, const float* b, float* c, int n) {
  __shared__ float a_tile[16][16];
  __shared__ float b_tile[16][16];
  const int x = threadIdx.x;
  const int y = threadIdx.y;
  const int column = blockIdx.x * 16 + threadIdx.x;
  const int row = blockIdx.y * 16 + threadIdx.y;
  float sum = 0;
  for (int start = 0; start < n; start += 16) {
    a_tile[y][x] = a[row * n + start + x];
    b_tile[y][x] = b[(start + y) * n + column];
    __syncthreads();
    for (int k = 0; k < 16; ++k) sum += a_tile[y][k] * b_tile[k][x];
    __syncthreads();
  }
  c[row * n + column] = sum;
}

__global__ __launch_bounds__(256) void tree_reduction(const float* values, float* sums, int n) {
  __shared__ float partial[256];
  const int t = threadIdx.x;
  const int i = blockIdx.x * 256 + threadIdx.x;
  partial[t] = i < n ? values[i] : 0.0f;
  __syncthreads();
  for (int stride = 128; stride > 0; stride /= 2) {
    if (t < stride) partial[t] += partial[t + stride];
    __syncthreads();
  }
  if (t == 0) sums[blockIdx.x] = partial[0];
}

__global__ __launch_bounds__(256) void scan(const float* values, float* sums, int n) {
  __shared__ float partial[256];
  const int t = threadIdx.x;
  const int i = blockIdx.x * 256 + threadIdx.x;
  partial[t] = i < n ? values[i] : 0.0f;
  __syncthreads();
  for (int stride = 1; stride < 256; stride *= 2) {
    const float below = t >= stride ? partial[t - stride] : 0.0f;
    __syncthreads();
    partial[t] += below;
    __syncthreads();
  }
  if (i < n) sums[i] = partial[t];
}

__global__ __launch_bounds__(256) void histogram(const float* values, int* counts, int n) {
  __shared__ int bins[256];
  const int t = threadIdx.x;
  const int group = blockIdx.x;
  bins[t] = 0;
  __syncthreads();
  for (int k = 0; k < 16; ++k) {
    const int i = group * 4096 + k * 256 + t;
    if (i < n) atomicAdd(&bins[static_cast<int>(values[i] * 256.0f)], 1);
  }
  __syncthreads();
  atomicAdd(&counts[t], bins[t]);
}

}  // namespace

const void* bench::nvcc_kernel(Kernel kernel) {
  switch (kernel) {
    case Kernel::Add: return reinterpret_cast<const void*>(::add);
    case Kernel::Scale: return reinterpret_cast<const void*>(::scale);
    case Kernel::Matmul: return reinterpret_cast<const void*>(::matmul);
    case Kernel::Mandelbrot: return reinterpret_cast<const void*>(::mandelbrot);
    case Kernel::Convolve: return reinterpret_cast<const void*>(::convolve);
    case Kernel::TiledMatmul: return reinterpret_cast<const void*>(::tiled_matmul);
    case Kernel::TreeReduction: return reinterpret_cast<const void*>(::tree_reduction);
    case Kernel::Scan: return reinterpret_cast<const void*>(::scan);
    case Kernel::Histogram: return reinterpret_cast<const void*>(::histogram);
    default: return nullptr;
  }
}
