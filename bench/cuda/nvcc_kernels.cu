// ../kernels.cpp and ../group_kernels.cpp in CUDA. This file is compiled twice, once with BENCH_RESTRICT.
#include "cuda/nvcc_kernels.hpp"
#include "particles.hpp"

#ifdef BENCH_RESTRICT
#define RESTRICT __restrict__
#define FIND_KERNEL restricted_nvcc_kernel
#else
#define RESTRICT
#define FIND_KERNEL nvcc_kernel
#endif

namespace {

__global__ void copy(const float* RESTRICT a, float* RESTRICT c, int n) {
  const int i = blockIdx.x * blockDim.x + threadIdx.x;
  if (i < n) c[i] = a[i];
}

__global__ void mul(const float* RESTRICT c, float* RESTRICT b, int n, float factor) {
  const int i = blockIdx.x * blockDim.x + threadIdx.x;
  if (i < n) b[i] = factor * c[i];
}

__global__ void add(const float* RESTRICT a, const float* RESTRICT b, float* RESTRICT c, int n) {
  const int i = blockIdx.x * blockDim.x + threadIdx.x;
  if (i < n) c[i] = a[i] + b[i];
}

__global__ void triad(const float* RESTRICT b, const float* RESTRICT c, float* RESTRICT a, int n, float factor) {
  const int i = blockIdx.x * blockDim.x + threadIdx.x;
  if (i < n) a[i] = b[i] + factor * c[i];
}

__global__ void matmul(const float* RESTRICT a, const float* RESTRICT b, float* RESTRICT c, int n) {
  const int column = blockIdx.x * blockDim.x + threadIdx.x;
  const int row = blockIdx.y * blockDim.y + threadIdx.y;
  float sum = 0;
  for (int k = 0; k < n; ++k) sum += a[row * n + k] * b[k * n + column];
  c[row * n + column] = sum;
}

__global__ void mandelbrot(int* RESTRICT counts, int n, int limit) {
  const int column = blockIdx.x * blockDim.x + threadIdx.x;
  const int row = blockIdx.y * blockDim.y + threadIdx.y;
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

__global__ void nbody(const bench::Body* RESTRICT bodies, bench::Acceleration* RESTRICT accelerations, int n) {
  const int i = blockIdx.x * blockDim.x + threadIdx.x;
  const float x = bodies[i].x;
  const float y = bodies[i].y;
  const float z = bodies[i].z;
  float ax = 0;
  float ay = 0;
  float az = 0;
  for (int j = 0; j < n; ++j) {
    const float dx = bodies[j].x - x;
    const float dy = bodies[j].y - y;
    const float dz = bodies[j].z - z;
    const float inverse = 1.0f / sqrtf(dx * dx + dy * dy + dz * dz + 0.01f);
    const float pull = bodies[j].mass * inverse * inverse * inverse;
    ax += dx * pull;
    ay += dy * pull;
    az += dz * pull;
  }
  accelerations[i] = {ax, ay, az};
}

__global__ void convolve(const float* RESTRICT image, const float* RESTRICT weights, float* RESTRICT result, int n,
                         int radius) {
  const int column = blockIdx.x * blockDim.x + threadIdx.x;
  const int row = blockIdx.y * blockDim.y + threadIdx.y;
  const int side = 2 * radius + 1;
  const int stride = n + 2 * radius;
  float sum = 0;
  for (int dy = 0; dy < side; ++dy) {
    for (int dx = 0; dx < side; ++dx) sum += weights[dy * side + dx] * image[(row + dy) * stride + column + dx];
  }
  result[row * n + column] = sum;
}

__global__ void stencil(const float* RESTRICT in, float* RESTRICT out, int n, float center, float around) {
  const int x = blockIdx.x * blockDim.x + threadIdx.x;
  const int y = blockIdx.y * blockDim.y + threadIdx.y;
  const int z = blockIdx.z * blockDim.z + threadIdx.z;
  if (x > 0 && x < n - 1 && y > 0 && y < n - 1 && z > 0 && z < n - 1) {
    const int i = (z * n + y) * n + x;
    out[i] = center * in[i] + around * (in[i - 1] + in[i + 1] + in[i - n] + in[i + n] + in[i - n * n] + in[i + n * n]);
  }
}

__device__ float normal_distribution(float d) {
  const float k = 1.0f / (1.0f + 0.2316419f * fabsf(d));
  const float series =
      k * (0.31938153f + k * (-0.356563782f + k * (1.781477937f + k * (-1.821255978f + k * 1.330274429f))));
  const float tail = 0.39894228f * expf(-0.5f * d * d) * series;
  return d > 0 ? 1.0f - tail : tail;
}

__global__ void black_scholes(const float* RESTRICT prices, const float* RESTRICT strikes, const float* RESTRICT years,
                              float* RESTRICT calls, float* RESTRICT puts, int n, float rate, float volatility) {
  const int i = blockIdx.x * blockDim.x + threadIdx.x;
  if (i >= n) return;
  const float spread = volatility * sqrtf(years[i]);
  const float d1 = (logf(prices[i] / strikes[i]) + (rate + 0.5f * volatility * volatility) * years[i]) / spread;
  const float n1 = normal_distribution(d1);
  const float n2 = normal_distribution(d1 - spread);
  const float price = prices[i];
  const float discounted = strikes[i] * expf(-rate * years[i]);
  calls[i] = price * n1 - discounted * n2;
  puts[i] = discounted * (1.0f - n2) - price * (1.0f - n1);
}

__global__ void csr_matvec(const int* RESTRICT starts, const int* RESTRICT columns, const float* RESTRICT values,
                           const float* RESTRICT x, float* RESTRICT y, int n) {
  const int row = blockIdx.x * blockDim.x + threadIdx.x;
  if (row >= n) return;
  float sum = 0;
  for (int k = starts[row]; k < starts[row + 1]; ++k) sum += values[k] * x[columns[k]];
  y[row] = sum;
}

__global__ void transpose(const float* RESTRICT in, float* RESTRICT out, int n) {
  const int column = blockIdx.x * blockDim.x + threadIdx.x;
  const int row = blockIdx.y * blockDim.y + threadIdx.y;
  out[column * n + row] = in[row * n + column];
}

__global__ __launch_bounds__(256) void tiled_matmul(const float* RESTRICT a, const float* RESTRICT b, float* RESTRICT c,
                                                    int n) {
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

__global__ __launch_bounds__(256) void tree_reduction(const float* RESTRICT values, float* RESTRICT sums, int n) {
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

__global__ __launch_bounds__(256) void scan(const float* RESTRICT values, float* RESTRICT sums, int n) {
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

__global__ __launch_bounds__(256) void histogram(const float* RESTRICT values, int* RESTRICT counts, int n) {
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

__global__ __launch_bounds__(256) void dot_product(const float* RESTRICT a, const float* RESTRICT b,
                                                   float* RESTRICT sums, int n) {
  __shared__ float partial[256];
  const int t = threadIdx.x;
  const int items = gridDim.x * 256;
  float sum = 0;
  for (int i = blockIdx.x * 256 + threadIdx.x; i < n; i += items) sum += a[i] * b[i];
  partial[t] = sum;
  __syncthreads();
  for (int stride = 128; stride > 0; stride /= 2) {
    if (t < stride) partial[t] += partial[t + stride];
    __syncthreads();
  }
  if (t == 0) sums[blockIdx.x] = partial[0];
}

__global__ __launch_bounds__(256) void softmax(const float* RESTRICT in, float* RESTRICT out, int n) {
  __shared__ float partial[256];
  const int t = threadIdx.x;
  const int row = blockIdx.x;
  float largest = in[row * n];
  for (int i = t; i < n; i += 256) largest = fmaxf(largest, in[row * n + i]);
  partial[t] = largest;
  __syncthreads();
  for (int stride = 128; stride > 0; stride /= 2) {
    if (t < stride) partial[t] = fmaxf(partial[t], partial[t + stride]);
    __syncthreads();
  }
  largest = partial[0];
  __syncthreads();
  float sum = 0;
  for (int i = t; i < n; i += 256) sum += expf(in[row * n + i] - largest);
  partial[t] = sum;
  __syncthreads();
  for (int stride = 128; stride > 0; stride /= 2) {
    if (t < stride) partial[t] += partial[t + stride];
    __syncthreads();
  }
  sum = partial[0];
  for (int i = t; i < n; i += 256) out[row * n + i] = expf(in[row * n + i] - largest) / sum;
}

}  // namespace

const void* bench::FIND_KERNEL(std::string_view name) {
  if (name == "copy") return reinterpret_cast<const void*>(::copy);
  if (name == "mul") return reinterpret_cast<const void*>(::mul);
  if (name == "add") return reinterpret_cast<const void*>(::add);
  if (name == "triad") return reinterpret_cast<const void*>(::triad);
  if (name == "matmul") return reinterpret_cast<const void*>(::matmul);
  if (name == "mandelbrot") return reinterpret_cast<const void*>(::mandelbrot);
  if (name == "nbody") return reinterpret_cast<const void*>(::nbody);
  if (name == "convolve") return reinterpret_cast<const void*>(::convolve);
  if (name == "stencil") return reinterpret_cast<const void*>(::stencil);
  if (name == "black_scholes") return reinterpret_cast<const void*>(::black_scholes);
  if (name == "csr_matvec") return reinterpret_cast<const void*>(::csr_matvec);
  if (name == "transpose") return reinterpret_cast<const void*>(::transpose);
  if (name == "tiled_matmul") return reinterpret_cast<const void*>(::tiled_matmul);
  if (name == "tree_reduction") return reinterpret_cast<const void*>(::tree_reduction);
  if (name == "scan") return reinterpret_cast<const void*>(::scan);
  if (name == "histogram") return reinterpret_cast<const void*>(::histogram);
  if (name == "dot_product") return reinterpret_cast<const void*>(::dot_product);
  if (name == "softmax") return reinterpret_cast<const void*>(::softmax);
  return nullptr;
}
