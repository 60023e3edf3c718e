/// Kernels over the small number types. The host runs them as their own reference.
#pragma once

#include <dotcompute/kernel.hpp>

namespace number {

/// Four results for each item.
template <class Narrow>
DC_KERNEL void narrow(dc::Context ctx, dc::Span<const Narrow> in, dc::Span<Narrow> out, Narrow other) {
  const auto i = ctx.global_id.x;
  out[4 * i] = in[i] * other + in[i ^ 0x155];
  out[4 * i + 1] = dc::max(dc::abs(in[i]) / other, other);
  out[4 * i + 2] = Narrow{dc::sqrt(in[i])};
  out[4 * i + 3] = Narrow{in[i] * 1.000488281251};
}
DC_INSTANTIATE(narrow_half, narrow<dc::half>);
DC_INSTANTIATE(narrow_bfloat, narrow<dc::bfloat16>);

DC_KERNEL void vectors(dc::Context ctx, dc::Span<const dc::uchar4> pixels, dc::Span<dc::float4> out, dc::float3 axis) {
  const auto i = ctx.global_id.x;
  const dc::float4 color = dc::convert<float>(pixels[i] >> 1) * 2 - 100;
  const dc::float3 turned = dc::cross(dc::float3{color.x, color.y, color.z}, axis);
  out[i] = dc::clamp(dc::float4{turned.x, turned.y, turned.z, dc::dot(color, color)}, -300, 9000.0F);
  out[i][pixels[i].w % 4] += dc::length(turned);
}

DC_KERNEL void random_bits(dc::Context ctx, dc::Span<dc::ulong4> out, dc::Index seed) {
  dc::Random random(seed, ctx.global_id.x);
  dc::ulong4 mixed{};
  for (unsigned left = random.below(9); left > 0; --left) mixed.x = dc::rotl(mixed.x, 23) ^ random.below(3'000'000'000);
  mixed.y = dc::bit_cast<unsigned>(random.uniform());
  mixed.z = dc::mul_high(dc::reverse_bits(mixed.x), dc::bit_cast<decltype(mixed.x)>(random.uniform_double()));
  mixed.w =
      dc::popcount(mixed.z) + 100 * dc::countl_zero(static_cast<short>(mixed.x)) + 10000 * dc::countr_zero(mixed.x);
  out[ctx.global_id.x] = mixed;
}

}  // namespace number
