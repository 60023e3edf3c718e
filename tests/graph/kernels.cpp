#include <cassert>
#include <cstdio>
#include <dotcompute/kernel.hpp>

#include "params.hpp"

using In = dc::Span<const int>;
using InOut = dc::Span<int>;

DC_KERNEL void add(dc::Context ctx, In from, InOut to, int amount) {
  const auto i = ctx.global_id.x;
  if (i < to.size()) to[i] = from[i] + amount;
}

DC_KERNEL void multiply(dc::Context ctx, In a, In b, dc::Out<int> to) {
  to[ctx.global_id.x] = a[ctx.global_id.x] * b[ctx.global_id.x];
}

DC_KERNEL void subtract(dc::Context ctx, In a, In b, dc::Out<int> to) {
  const int i = ctx.global_id.x;
  to[i] = a[i] - b[i];
}

DC_KERNEL void mirror(dc::Context ctx, In from, dc::Out<int> to) {
  to[ctx.global_id.x] = from[from.size() - 1 - ctx.global_id.x];
}

DC_KERNEL void shifted(dc::Context ctx, In from, InOut to, Step step) {
  to[ctx.global_id.x] = from[ctx.global_id.x + step.offset] + step.amount;
}

DC_KERNEL void count(dc::Context ctx, In values, InOut counts) {
  dc::atomic_add(counts[values[ctx.global_id.x] % counts.size()], 1);
}

DC_KERNEL void below(dc::Context ctx, In from, InOut to, int limit) {
  assert(from[ctx.global_id.x] < limit);
  to[ctx.global_id.x] = 1;
}

DC_KERNEL void say(dc::Context ctx, In from) { std::printf("%d\n", from[ctx.global_id.x]); }

DC_KERNEL void group_totals(dc::Context ctx, In from, InOut totals) {
  const int total = dc::group_sum(ctx, from[ctx.global_id.x]);
  if (ctx.local_id.x == 0) totals[ctx.group_id.x] = total;
}

DC_KERNEL void add_local_id(dc::Context ctx, InOut values) { values[ctx.global_id.x] += ctx.local_id.x; }

DC_KERNEL void add_2d(dc::Context ctx, dc::Span2D<const int> from, dc::Span2D<int> to) {
  to(ctx.global_id.y, ctx.global_id.x) = from(ctx.global_id.y, ctx.global_id.x) + 1;
}

DC_KERNEL void transpose(dc::Context ctx, dc::Span2D<const int> from, dc::Span2D<int> to) {
  to(ctx.global_id.y, ctx.global_id.x) = from(ctx.global_id.x, ctx.global_id.y);
}

DC_KERNEL void add_to_rows(dc::Context ctx, In from, InOut to, int width) {
  for (int k = 0; k < width; ++k) to[ctx.global_id.x * width + k] = from[ctx.global_id.x * width + k] + k;
}

DC_KERNEL void rotate_triples(dc::Context ctx, In from, dc::Out<int> to) {
  for (int k = 0; k < 3; ++k) to[3 * ctx.global_id.x + k] = from[3 * ctx.global_id.x + (k + 1) % 3];
}

DC_KERNEL void scale(dc::Context ctx, dc::Span<const float> from, dc::Out<float> to, float factor) {
  to[ctx.global_id.x] = from[ctx.global_id.x] * factor;
}

DC_KERNEL void offset(dc::Context ctx, dc::Span<const float> from, dc::Out<float> to, float amount) {
  to[ctx.global_id.x] = from[ctx.global_id.x] + amount;
}
