#include <dotcompute/kernel.hpp>

DC_KERNEL void vector_add(dc::Context ctx, dc::Span<const float> a, dc::Span<const float> b, dc::Span<float> sum) {
  const auto i = ctx.global_id.x;
  sum[i] = a[i] + b[i];
}
