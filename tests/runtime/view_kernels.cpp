#include <dotcompute/kernel.hpp>

#include <cassert>

#include "kernel_types.hpp"

DC_KERNEL void add_2d(dc::Context ctx, dc::Span2D<const int> in, dc::Span2D<int> out) {
  const auto [x, y, z] = ctx.global_id;
  if (out.contains(y, x)) out(y, x) += in(y, x);
}

/// Reaches each element in another way for each plane.
DC_KERNEL void number_3d(dc::Context ctx, dc::Span3D<int> out) {
  const auto [x, y, z] = ctx.global_id;
  if (!out.contains(z, y, x)) return;
  const int number = 10000 * z + 100 * y + x;
  if (z == 0) out.plane(z).slice(y, x, 1, 1)(0, 0) = number;
  if (z == 1) out.row(z, y)[x] = number;
  if (z == 2) out.slice(1, y, 0, out.depth() - 1, 1, out.width())(1, 0, x) = number;
  if (z > 2) out(z, y, x) = number;
}

DC_KERNEL void read_clamped(dc::Context ctx, dc::Span3D<const int> in, dc::Span<const dc::Index3> at,
                            dc::Out<int> out) {
  const auto [x, y, z] = at[ctx.global_id.x];
  out[ctx.global_id.x] = in.clamped(z, y, x);
}

template <class Item, class Result>
DC_KERNEL void sample(dc::Context ctx, dc::Span2D<const Item> image, dc::Span<const dc::float3> at,
                      dc::Out<Result> out) {
  const auto value = image.bilinear(at[ctx.global_id.x].y, at[ctx.global_id.x].x);
  static_assert(__is_same(decltype(value), const Result));
  out[ctx.global_id.x] = value;
}
DC_INSTANTIATE(sample_float, sample<float, float>);
DC_INSTANTIATE(sample_half, sample<dc::half, float>);
DC_INSTANTIATE(sample_int, sample<int, double>);
DC_INSTANTIATE(sample_pixels, sample<dc::uchar4, dc::float4>);

DC_KERNEL void sample_volume(dc::Context ctx, dc::Span3D<const float> volume, dc::Span<const dc::float3> at,
                             dc::Out<float> out) {
  const auto [x, y, z] = at[ctx.global_id.x];
  out[ctx.global_id.x] = volume.trilinear(z, y, x);
}

DC_KERNEL void expect_alias(dc::Span<int> whole, dc::Span<int> part) {
  part[0] = -1;
  assert(whole[17] == -1);
}

/// Copies the bytes of `first` where `tenth * 10 - 1` is fused, and else those of `second`.
template <class Item>
DC_KERNEL void pick(dc::Context ctx, float tenth, dc::Span<const Item> first, dc::Span<const Item> second,
                    dc::Out<Item> out) {
  const auto i = ctx.global_id.x;
  __builtin_memcpy(&out[i], tenth * 10 - 1 != 0 ? &first[i] : &second[i], sizeof(Item));
}
DC_INSTANTIATE(pick_float, pick<float>);
DC_INSTANTIATE(pick_sample, pick<types::Sample>);

DC_KERNEL void round_at(float tenth, dc::Span3D<float> volume) { volume(2, 1, 3) = tenth * 10 - 1; }
