// ../kernels.cpp in CUDA. Each kernel tests its bounds, as CUDA code must to be right for any size.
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

}  // namespace

const void* bench::nvcc_kernel(Kernel kernel) {
  switch (kernel) {
    case Kernel::Add: return reinterpret_cast<const void*>(::add);
    case Kernel::Scale: return reinterpret_cast<const void*>(::scale);
    case Kernel::Matmul: return reinterpret_cast<const void*>(::matmul);
    case Kernel::Mandelbrot: return reinterpret_cast<const void*>(::mandelbrot);
    case Kernel::Convolve: return reinterpret_cast<const void*>(::convolve);
    default: return nullptr;
  }
}
