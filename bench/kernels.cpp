// The benchmarks' kernels without barriers, as textbooks write them. cpu/openmp_kernels.cpp, cpu/kernels.ispc,
// opencl/kernels.cl and cuda/nvcc_kernels.cu hold the same statements for the peers: change all of them together.
#include <dotcompute/kernel.hpp>

#include "particles.hpp"

DC_KERNEL void copy(dc::Context ctx, dc::Span<const float> a, dc::Span<float> c, int n) {
  const int i = ctx.global_id.x;
  if (i < n) c[i] = a[i];
}

DC_KERNEL void mul(dc::Context ctx, dc::Span<const float> c, dc::Span<float> b, int n, float factor) {
  const int i = ctx.global_id.x;
  if (i < n) b[i] = factor * c[i];
}

DC_KERNEL void add(dc::Context ctx, dc::Span<const float> a, dc::Span<const float> b, dc::Span<float> c, int n) {
  const int i = ctx.global_id.x;
  if (i < n) c[i] = a[i] + b[i];
}

DC_KERNEL void triad(dc::Context ctx, dc::Span<const float> b, dc::Span<const float> c, dc::Span<float> a, int n,
                     float factor) {
  const int i = ctx.global_id.x;
  if (i < n) a[i] = b[i] + factor * c[i];
}

DC_KERNEL void matmul(dc::Context ctx, dc::Span<const float> a, dc::Span<const float> b, dc::Span<float> c, int n) {
  const int column = ctx.global_id.x;
  const int row = ctx.global_id.y;
  float sum = 0;
  for (int k = 0; k < n; ++k) sum += a[row * n + k] * b[k * n + column];
  c[row * n + column] = sum;
}

DC_KERNEL void mandelbrot(dc::Context ctx, dc::Span<int> counts, int n, int limit) {
  const int column = ctx.global_id.x;
  const int row = ctx.global_id.y;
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

DC_KERNEL void nbody(dc::Context ctx, dc::Span<const bench::Body> bodies, dc::Span<bench::Acceleration> accelerations,
                     int n) {
  const int i = ctx.global_id.x;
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
    const float inverse = 1.0f / dc::sqrt(dx * dx + dy * dy + dz * dz + 0.01f);
    const float pull = bodies[j].mass * inverse * inverse * inverse;
    ax += dx * pull;
    ay += dy * pull;
    az += dz * pull;
  }
  accelerations[i] = {ax, ay, az};
}

/// `image` has a border of `radius` pixels around the n x n that `result` covers.
DC_KERNEL void convolve(dc::Context ctx, dc::Span<const float> image, dc::Span<const float> weights,
                        dc::Span<float> result, int n, int radius) {
  const int column = ctx.global_id.x;
  const int row = ctx.global_id.y;
  const int side = 2 * radius + 1;
  const int stride = n + 2 * radius;
  float sum = 0;
  for (int dy = 0; dy < side; ++dy) {
    for (int dx = 0; dx < side; ++dx) sum += weights[dy * side + dx] * image[(row + dy) * stride + column + dx];
  }
  result[row * n + column] = sum;
}

DC_KERNEL void stencil(dc::Context ctx, dc::Span<const float> in, dc::Span<float> out, int n, float center,
                       float around) {
  const int x = ctx.global_id.x;
  const int y = ctx.global_id.y;
  const int z = ctx.global_id.z;
  if (x > 0 && x < n - 1 && y > 0 && y < n - 1 && z > 0 && z < n - 1) {
    const int i = (z * n + y) * n + x;
    out[i] = center * in[i] + around * (in[i - 1] + in[i + 1] + in[i - n] + in[i + n] + in[i - n * n] + in[i + n * n]);
  }
}

/// Abramowitz and Stegun's 26.2.17.
inline float normal_distribution(float d) {
  const float k = 1.0f / (1.0f + 0.2316419f * dc::fabs(d));
  const float series =
      k * (0.31938153f + k * (-0.356563782f + k * (1.781477937f + k * (-1.821255978f + k * 1.330274429f))));
  const float tail = 0.39894228f * dc::exp(-0.5f * d * d) * series;
  return d > 0 ? 1.0f - tail : tail;
}

DC_KERNEL void black_scholes(dc::Context ctx, dc::Span<const float> prices, dc::Span<const float> strikes,
                             dc::Span<const float> years, dc::Span<float> calls, dc::Span<float> puts, int n,
                             float rate, float volatility) {
  const int i = ctx.global_id.x;
  if (i >= n) return;
  const float spread = volatility * dc::sqrt(years[i]);
  const float d1 = (dc::log(prices[i] / strikes[i]) + (rate + 0.5f * volatility * volatility) * years[i]) / spread;
  const float n1 = normal_distribution(d1);
  const float n2 = normal_distribution(d1 - spread);
  const float price = prices[i];
  const float discounted = strikes[i] * dc::exp(-rate * years[i]);
  calls[i] = price * n1 - discounted * n2;
  puts[i] = discounted * (1.0f - n2) - price * (1.0f - n1);
}

DC_KERNEL void csr_matvec(dc::Context ctx, dc::Span<const int> starts, dc::Span<const int> columns,
                          dc::Span<const float> values, dc::Span<const float> x, dc::Span<float> y, int n) {
  const int row = ctx.global_id.x;
  if (row >= n) return;
  float sum = 0;
  for (int k = starts[row]; k < starts[row + 1]; ++k) sum += values[k] * x[columns[k]];
  y[row] = sum;
}

DC_KERNEL void transpose(dc::Context ctx, dc::Span<const float> in, dc::Span<float> out, int n) {
  const int column = ctx.global_id.x;
  const int row = ctx.global_id.y;
  out[column * n + row] = in[row * n + column];
}
