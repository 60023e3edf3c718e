// test_gdb.py finds lines by their comments.
#include <dotcompute/kernel.hpp>

inline float twice(float value) {
  const float doubled = 2 * value;  // doubling
  return doubled;                   // in a helper
}

DC_KERNEL void smooth(dc::Context ctx, dc::Span<const float> in, dc::Span<float> out, int taps) {
  const dc::Index i = ctx.global_id.x;
  float window[3] = {};
  float sum = 0;
  for (int tap = 0; tap < taps; ++tap) {
    window[tap % 3] = twice(in[i + tap]);
    sum += window[tap % 3];  // in a loop
  }
  out[i] = sum;
}

DC_KERNEL void reverse(dc::Context ctx, dc::Span<const float> in, dc::Span<float> out, int rounds) {
  DC_SHARED float tile[4];
  const dc::Index t = ctx.local_id.x;
  float history[2] = {};
  float value = in[ctx.global_id.x];
  for (int round = 0; round < rounds; ++round) {
    history[round % 2] = value;
    tile[t] = value + 100;
    ctx.barrier();        // a barrier
    value = tile[3 - t];  // between barriers
    ctx.barrier();
  }
  const float total = dc::subgroup_sum(value);
  out[ctx.global_id.x] = total + history[0];  // after a subgroup operation
}
