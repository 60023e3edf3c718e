#include <dotcompute/kernel.hpp>

#include <cassert>

#include "kernel_types.hpp"

DC_KERNEL void add(dc::Context ctx, dc::Span<const int> a, dc::Span<const int> b, dc::Span<int> sum) {
  const auto i = ctx.global_id.x;
  sum[i] = a[i] + b[i];
}

DC_KERNEL void increase(dc::Context ctx, dc::Span<int> values, int step) { values[ctx.global_id.x] += step; }

DC_KERNEL void twice(dc::Context ctx, dc::Span<const int> in, dc::Out<int> out) {
  out[ctx.global_id.x] = 2 * in[ctx.global_id.x];
}

DC_KERNEL void mix(dc::Context ctx, dc::Span<const unsigned> in, dc::Span<unsigned> state, unsigned salt) {
  const auto i = ctx.global_id.x;
  state[i] = state[i] * 31 + in[i] + salt;
}

/// Gives 2 only if the store to `out` is seen through `in`.
DC_KERNEL void store_then_load(dc::Context ctx, dc::Span<const int> in, dc::Span<int> out) {
  const auto i = ctx.global_id.x;
  const int before = in[i];
  out[i] = before + 1;
  out[i] = in[i] - before + 1;
}

DC_KERNEL void count_visits(dc::Context ctx, dc::Span<int> visits) {
  visits[(ctx.global_id.z * ctx.grid_size.y + ctx.global_id.y) * ctx.grid_size.x + ctx.global_id.x] += 1;
}

/// Counts each 2^20th item, and each from `tail` on.
DC_KERNEL void sample_visits(dc::Context ctx, dc::Span<int> samples, dc::Span<int> last, dc::Index tail) {
  const auto i = ctx.global_id.x;
  if ((i & 0xfffff) == 0) samples[i >> 20] += 1;
  if (i >= tail) last[i - tail] += 1;
}

DC_KERNEL void record_context(dc::Context ctx, dc::Out<dc::Context> contexts) {
  contexts[(ctx.global_id.z * ctx.grid_size.y + ctx.global_id.y) * ctx.grid_size.x + ctx.global_id.x] = ctx;
}

DC_KERNEL void unpack(dc::Context, int number, dc::Span<double> out, types::EndsInTwoBytes odd, types::Aligned wide) {
  out[0] = number;
  out[1] = static_cast<double>(out.size());
  out[2] = odd.number;
  out[3] = odd.ratio;
  out[4] = odd.first;
  out[5] = odd.second;
  out[6] = wide.small;
  out[7] = wide.large;
}

DC_KERNEL void numbers(dc::Context, dc::Out<double> out, unsigned char byte, int integer, float real, bool flag,
                       types::Sign sign) {
  out[0] = byte;
  out[1] = integer;
  out[2] = real;
  out[3] = flag ? 1 : 0;
  out[4] = static_cast<short>(sign);
}

DC_KERNEL void multiply(dc::Context ctx, dc::Out<float> out, float a, float b) { out[ctx.global_id.x] = a * b; }

DC_KERNEL void checked_store(dc::Context ctx, dc::Span<int> out, dc::Index forbidden) {
  assert(ctx.global_id.x != forbidden);
  out[ctx.global_id.x] = 1;
}

DC_KERNEL void nothing(dc::Context) {}
