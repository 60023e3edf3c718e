#include <dotcompute/kernel.hpp>

DC_KERNEL void vector_add(dc::Context ctx, dc::Span<const float> a, dc::Span<const float> b, dc::Out<float> sum) {
  sum[ctx.global_id.x] = a[ctx.global_id.x] + b[ctx.global_id.x];
}

/// From -1 up to 1.
DC_KERNEL void random_floats(dc::Context ctx, dc::Out<float> values, unsigned seed) {
  values[ctx.global_id.x] = 2 * dc::Random{seed, static_cast<unsigned long>(ctx.global_id.x)}.uniform() - 1;
}
