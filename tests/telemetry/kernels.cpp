#include <dotcompute/ring_kernel.hpp>

#include <cassert>

DC_KERNEL void add(dc::Context ctx, dc::Span<const float> a, dc::Span<const float> b, dc::Out<float> sum) {
  const auto i = ctx.global_id.x;
  sum[i] = a[i] + b[i];
}

DC_KERNEL void increase(dc::Context ctx, dc::Span<float> values) { values[ctx.global_id.x] += 1; }

DC_KERNEL void nothing(dc::Context /*ctx*/) {}

DC_KERNEL void look_up(dc::Context ctx, dc::Span<const int> places, dc::Span<const float> table, dc::Out<float> found) {
  found[ctx.global_id.x] = table[places[ctx.global_id.x]];
}

DC_KERNEL void insist(dc::Context ctx, int limit) { assert(ctx.global_id.x < limit); }

DC_KERNEL void churn(dc::Context ctx, dc::Span<float> values, int rounds) {
  for (int i = 0; i < rounds; ++i) values[ctx.global_id.x] = dc::sqrt(values[ctx.global_id.x] + 1);
}

DC_KERNEL void echo(dc::Message<int> in, dc::Outbox<int> out) { out.send(*in); }
