#include <dotcompute/kernel.hpp>

DC_KERNEL void greet(dc::Context ctx, int round) { dc::printf("round %d, item %ld\n", round, ctx.global_id.x); }

DC_KERNEL void copy_next(dc::Context ctx, dc::Span<const int> in, dc::Span<int> out) {
  out[ctx.global_id.x] = in[ctx.global_id.x + 1];
}
