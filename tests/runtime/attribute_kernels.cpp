#include <dotcompute/kernel.hpp>

DC_KERNEL DC_NAME("größe \"1\" */ %s\\") void oddly_named(dc::Out<int> out) { out[0] = 7; }

namespace inner {
DC_KERNEL DC_GROUP_SIZE(8, 2) void fixed_group(dc::Context ctx, dc::Span<dc::Index3> group) {
  if (ctx.global_id.x == 0 && ctx.global_id.y == 0) group[0] = ctx.group_size;
}
}  // namespace inner

DC_KERNEL DC_BACKENDS(cpu, cuda) DC_VECTOR_WIDTH(4) void real_devices(dc::Out<int> out) { out[0] = 1; }

DC_KERNEL void scale_and_shift(dc::Context ctx, dc::Span<int> values, int factor, int shift) {
  values[ctx.global_id.x] = values[ctx.global_id.x] * factor + shift;
}
