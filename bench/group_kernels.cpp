// The benchmarks' kernels with barriers, as textbooks write them. opencl/kernels.cl and cuda/nvcc_kernels.cu hold
// the same statements for the peers: change all of them together, and their sizes with suites.cpp.
#include <dotcompute/kernel.hpp>

/// `n` is a multiple of 16.
DC_KERNEL DC_GROUP_SIZE(16, 16) void tiled_matmul(dc::Context ctx, dc::Span<const float> a, dc::Span<const float> b,
                                                  dc::Span<float> c, int n) {
  DC_SHARED float a_tile[16][16];
  DC_SHARED float b_tile[16][16];
  const int x = ctx.local_id.x;
  const int y = ctx.local_id.y;
  const int column = ctx.global_id.x;
  const int row = ctx.global_id.y;
  float sum = 0;
  for (int start = 0; start < n; start += 16) {
    a_tile[y][x] = a[row * n + start + x];
    b_tile[y][x] = b[(start + y) * n + column];
    ctx.barrier();
    for (int k = 0; k < 16; ++k) sum += a_tile[y][k] * b_tile[k][x];
    ctx.barrier();
  }
  c[row * n + column] = sum;
}

/// One sum for each group.
DC_KERNEL DC_GROUP_SIZE(256) void tree_reduction(dc::Context ctx, dc::Span<const float> values, dc::Span<float> sums,
                                                 int n) {
  DC_SHARED float partial[256];
  const int t = ctx.local_id.x;
  const int i = ctx.global_id.x;
  partial[t] = i < n ? values[i] : 0.0f;
  ctx.barrier();
  for (int stride = 128; stride > 0; stride /= 2) {
    if (t < stride) partial[t] += partial[t + stride];
    ctx.barrier();
  }
  if (t == 0) sums[ctx.group_id.x] = partial[0];
}

/// Hillis and Steele's inclusive scan, within each group.
DC_KERNEL DC_GROUP_SIZE(256) void scan(dc::Context ctx, dc::Span<const float> values, dc::Span<float> sums, int n) {
  DC_SHARED float partial[256];
  const int t = ctx.local_id.x;
  const int i = ctx.global_id.x;
  partial[t] = i < n ? values[i] : 0.0f;
  ctx.barrier();
  for (int stride = 1; stride < 256; stride *= 2) {
    const float below = t >= stride ? partial[t - stride] : 0.0f;
    ctx.barrier();
    partial[t] += below;
    ctx.barrier();
  }
  if (i < n) sums[i] = partial[t];
}

/// Each group counts 4,096 values from [0, 1) in bins of its own, and adds those to `counts`.
DC_KERNEL DC_GROUP_SIZE(256) void histogram(dc::Context ctx, dc::Span<const float> values, dc::Span<int> counts,
                                            int n) {
  DC_SHARED int bins[256];
  const int t = ctx.local_id.x;
  const int group = ctx.group_id.x;
  bins[t] = 0;
  ctx.barrier();
  for (int k = 0; k < 16; ++k) {
    const int i = group * 4096 + k * 256 + t;
    if (i < n) dc::atomic_add(bins[static_cast<int>(values[i] * 256.0f)], 1);
  }
  ctx.barrier();
  dc::atomic_add(counts[t], bins[t]);
}

/// BabelStream's form for GPUs: each item strides over the arrays, and each group leaves one sum.
DC_KERNEL DC_GROUP_SIZE(256) void dot_product(dc::Context ctx, dc::Span<const float> a, dc::Span<const float> b,
                                              dc::Span<float> sums, int n) {
  DC_SHARED float partial[256];
  const int t = ctx.local_id.x;
  const int items = ctx.grid_size.x;
  float sum = 0;
  for (int i = ctx.global_id.x; i < n; i += items) sum += a[i] * b[i];
  partial[t] = sum;
  ctx.barrier();
  for (int stride = 128; stride > 0; stride /= 2) {
    if (t < stride) partial[t] += partial[t + stride];
    ctx.barrier();
  }
  if (t == 0) sums[ctx.group_id.x] = partial[0];
}

/// One group for each row of `n` values.
DC_KERNEL DC_GROUP_SIZE(256) void softmax(dc::Context ctx, dc::Span<const float> in, dc::Span<float> out, int n) {
  DC_SHARED float partial[256];
  const int t = ctx.local_id.x;
  const int row = ctx.group_id.x;
  float largest = in[row * n];
  for (int i = t; i < n; i += 256) largest = dc::fmax(largest, in[row * n + i]);
  partial[t] = largest;
  ctx.barrier();
  for (int stride = 128; stride > 0; stride /= 2) {
    if (t < stride) partial[t] = dc::fmax(partial[t], partial[t + stride]);
    ctx.barrier();
  }
  largest = partial[0];
  ctx.barrier();
  float sum = 0;
  for (int i = t; i < n; i += 256) sum += dc::exp(in[row * n + i] - largest);
  partial[t] = sum;
  ctx.barrier();
  for (int stride = 128; stride > 0; stride /= 2) {
    if (t < stride) partial[t] += partial[t + stride];
    ctx.barrier();
  }
  sum = partial[0];
  for (int i = t; i < n; i += 256) out[row * n + i] = dc::exp(in[row * n + i] - largest) / sum;
}
