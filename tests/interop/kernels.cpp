#include <dotcompute/kernel.hpp>

DC_KERNEL void increase(dc::Context ctx, dc::Span<int> values, int amount) { values[ctx.global_id.x] += amount; }

DC_KERNEL void reverse_groups(dc::Context ctx, dc::Span<int> values, dc::Shared<int> tile) {
  const auto last = tile.size() - 1;
  tile[last - ctx.local_id.x] = values[ctx.global_id.x];
  ctx.barrier();
  values[ctx.global_id.x] = tile[last - (ctx.group_size.x - 1 - ctx.local_id.x)];
}

DC_KERNEL void write_at(dc::Span<int> values, long index) { values[index] = 1; }
