#include <dotcompute/kernel.hpp>

#include <cassert>

template <class T>
DC_KERNEL void copy(dc::Context ctx, dc::Span<const T> from, dc::Span<T> to) {
  const auto i = ctx.global_id.x;
  if (i < from.size() && i < to.size()) to[i] = from[i];
}

struct Point {
  float x, y;
};

/// Has padding inside and at the end.
struct Particle {
  signed char kind;
  double mass;
  Point position;
  short history[3];
};

union Either {
  int whole;
  float real;
};

DC_INSTANTIATE(copy_bool, copy<bool>);
DC_INSTANTIATE(copy_int8, copy<signed char>);
DC_INSTANTIATE(copy_int16, copy<short>);
DC_INSTANTIATE(copy_int32, copy<int>);
DC_INSTANTIATE(copy_int64, copy<long long>);
DC_INSTANTIATE(copy_uint8, copy<unsigned char>);
DC_INSTANTIATE(copy_uint16, copy<unsigned short>);
DC_INSTANTIATE(copy_uint32, copy<unsigned>);
DC_INSTANTIATE(copy_uint64, copy<unsigned long long>);
DC_INSTANTIATE(copy_float16, copy<_Float16>);
DC_INSTANTIATE(copy_float32, copy<float>);
DC_INSTANTIATE(copy_float64, copy<double>);
DC_INSTANTIATE(copy_points, copy<Point>);
DC_INSTANTIATE(copy_particles, copy<Particle>);
DC_INSTANTIATE(copy_unions, copy<Either>);

DC_KERNEL void scale(dc::Context ctx, dc::Span<float> data, float factor) {
  if (ctx.global_id.x < data.size()) data[ctx.global_id.x] *= factor;
}

DC_KERNEL void store(dc::Context ctx, Particle particle, dc::Out<Particle> to) { to[ctx.global_id.x] = particle; }

DC_KERNEL void positions(dc::Context ctx, dc::Out<int> global, dc::Out<int> local) {
  const auto i = (ctx.global_id.z * ctx.grid_size.y + ctx.global_id.y) * ctx.grid_size.x + ctx.global_id.x;
  global[i] = 100 * ctx.global_id.z + 10 * ctx.global_id.y + ctx.global_id.x;
  local[i] = 100 * ctx.local_id.z + 10 * ctx.local_id.y + ctx.local_id.x;
}

DC_KERNEL void count_down(dc::Context ctx, dc::Span<int> data) {
  assert(data[ctx.global_id.x] > 0);
  --data[ctx.global_id.x];
}

DC_KERNEL void poke(dc::Context ctx, dc::Span<int> data, long long index) { data[index + ctx.global_id.x] = 1; }

template <class T>
DC_KERNEL void transpose(dc::Context ctx, dc::Span2D<const T> from, dc::Span2D<T> to) {
  const auto [x, y, z] = ctx.global_id;
  if (to.contains(y, x)) to(y, x) = from(x, y);
}
DC_INSTANTIATE(transpose_floats, transpose<float>);
DC_INSTANTIATE(transpose_pixels, transpose<dc::uchar3>);

DC_KERNEL DC_NAME("number, in 3D") DC_GROUP_SIZE(2, 2) void number(dc::Context ctx, dc::Span3D<int> to) {
  const auto [x, y, z] = ctx.global_id;
  if (to.contains(z, y, x)) to(z, y, x) = 100 * z + 10 * y + x;
}

DC_KERNEL void reverse(dc::Context ctx, dc::Span<int> data, dc::Shared<int> tile) {
  tile[ctx.local_id.x] = data[ctx.global_id.x];
  ctx.barrier();
  data[ctx.global_id.x] = tile[tile.size() - 1 - ctx.local_id.x];
}
