#include <dotcompute/kernel.hpp>

DC_KERNEL void saxpy(dc::Context ctx, float a, dc::Span<const float> x, dc::Span<float> y) {
  const auto i = ctx.global_id.x;
  y[i] += a * x[i];
}
