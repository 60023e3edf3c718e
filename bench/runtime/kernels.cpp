#include <dotcompute/kernel.hpp>

DC_KERNEL void add(dc::Context ctx, dc::Span<const float> a, dc::Span<const float> b, dc::Span<float> sum) {
  const auto i = ctx.global_id.x;
  if (i < sum.size()) sum[i] = a[i] + b[i];
}

/// Takes long without needing much of the device: each step waits for the last.
DC_KERNEL void iterate(dc::Context ctx, dc::Span<float> values, int steps) {
  float value = values[ctx.global_id.x];
  for (int step = 0; step < steps; ++step) value = value * 0.5f + 1;
  values[ctx.global_id.x] = value;
}
