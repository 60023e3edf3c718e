#include <dotcompute/kernel.hpp>

#include "bonus.hpp"
#include "line.hpp"

DC_KERNEL void evaluate(dc::Context ctx, Line line, dc::Span<const int> x, dc::Span<int> y) {
  y[ctx.global_id.x] = line.slope * x[ctx.global_id.x] + line.offset + kBonus;
}
