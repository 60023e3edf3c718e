#include <dotcompute/kernel.hpp>

#include <cassert>

DC_KERNEL void refuse_all(dc::Context ctx) { assert(ctx.global_id.x < 0); }

DC_KERNEL void neighbours(dc::Context ctx, dc::Span<const int> in, dc::Out<int> out) {
  const auto i = ctx.global_id.x;
  out[i] = in[dc::max(i - 1, 0)] + in[dc::min(i + 1, ctx.grid_size.x - 1)];
}

DC_KERNEL DC_GROUP_SIZE(64) void group_sums(dc::Context ctx, dc::Span<const int> in, dc::Out<int> sums) {
  const int sum = dc::group_sum(ctx, in[ctx.global_id.x]);
  if (ctx.local_id.x == 0) sums[ctx.group_id.x] = sum;
}

DC_KERNEL void increase_both(dc::Context ctx, dc::Span<int> first, dc::Span<int> second) {
  ++first[ctx.global_id.x];
  ++second[ctx.global_id.x];
}
