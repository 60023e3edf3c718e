#include <dotcompute/kernel.hpp>

DC_KERNEL void seven(dc::Context, dc::Span<int> out) { out[0] = 7; }

DC_KERNEL void scale(dc::Context ctx, dc::Span<float> values, float factor) { values[ctx.global_id.x] *= factor; }
