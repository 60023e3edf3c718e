#include <dotcompute/kernel.hpp>

using From = dc::Span<const float>;
using To = dc::Span<float>;

DC_KERNEL void times(dc::Context ctx, From from, To to, float k) {
  const auto i = ctx.global_id.x;
  if (i < to.size()) to[i] = from[i] * k;
}

DC_KERNEL void plus(dc::Context ctx, From from, To to, float k) {
  const auto i = ctx.global_id.x;
  if (i < to.size()) to[i] = from[i] + k;
}

DC_KERNEL void at_most(dc::Context ctx, From from, To to, float k) {
  const auto i = ctx.global_id.x;
  if (i < to.size()) to[i] = dc::min(from[i], k);
}

DC_KERNEL void parabola(dc::Context ctx, From from, To to, float k) {
  const auto i = ctx.global_id.x;
  if (i < to.size()) to[i] = from[i] * (k - from[i]);
}

/// Those four, and then again with other numbers.
DC_KERNEL void fused_by_hand(dc::Context ctx, From from, To to, float k0, float k1, float k2, float k3, float k4,
                             float k5, float k6, float k7) {
  const auto i = ctx.global_id.x;
  if (i >= to.size()) return;
  float x = from[i] * k0;
  x = dc::min(x + k1, k2);
  x = x * (k3 - x);
  x = x * k4;
  x = dc::min(x + k5, k6);
  to[i] = x * (k7 - x);
}

/// Cannot be fused with itself.
DC_KERNEL void mirror(dc::Context ctx, From from, To to) {
  const auto i = ctx.global_id.x;
  if (i < to.size()) to[i] = from[to.size() - 1 - i] + 1;
}
