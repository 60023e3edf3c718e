/// The passes of a Fourier transform, where no vendor's library does it. Buffers are of real numbers: either the parts
/// of each complex number in turn, or between two passes, all real parts and then all imaginary ones.
///
/// Every transform is a forward one. An inverse swaps the two parts on the way in and on the way out.
#pragma once

#include "small_fft.hpp"

namespace dc::library {

template <class Part>
Complex<Part> complex_at(Span<const Part> parts, Index place) {
  return {parts[2 * place], parts[2 * place + 1]};
}

template <class Part>
void set_complex(Span<Part> parts, Index place, Complex<Part> value) {
  parts[2 * place] = value.re;
  parts[2 * place + 1] = value.im;
}

/// One pass of Stockham's algorithm along the middle axis of (signals, length, `inner`). `run` is `length * inner /
/// Radix`, and `done` is `inner` times the earlier passes' radices. The grid is (run, signals), or where runs are too
/// short to fill a vector, all of it along x.
template <class Part, int Radix>
DC_KERNEL void butterflies(Context ctx, Span<const Part> from, Out<Part> to, bool is_first, bool is_last, bool inverse,
                           uint32 run, uint32 done, uint32 inner, Part scale) {
  const Index count = from.size() / 2;
  const Index re = inverse ? 1 : 0;
  const auto pass = [&](Index signal, uint32 place) {
    const Index start = signal * run * Radix;
    Complex<Part> values[Radix];
    DC_UNROLL
    for (int i = 0; i < Radix; ++i) {
      const Index at = start + place + Index{run} * i;
      values[i] = is_first ? Complex<Part>{from[2 * at + re], from[2 * at + 1 - re]}
                           : Complex<Part>{from[at], from[count + at]};
    }
    const uint32 within = place % done;
    if (!is_first) {
      const Part turns =
          static_cast<Part>(inner == 1 ? within : within / inner) / static_cast<Part>(done / inner * Radix);
      twiddle(values, turns);
    }
    small_transform(values);
    DC_UNROLL
    for (int i = 0; i < Radix; ++i) {
      if (is_last) {
        const Index at = start + place + Index{run} * i;
        to[2 * at + re] = values[i].re * scale;
        to[2 * at + 1 - re] = values[i].im * scale;
      } else {
        const Index at = start + Index{place - within} * Radix + within + Index{done} * i;
        to[at] = values[i].re;
        to[count + at] = values[i].im;
      }
    }
  };
  if (ctx.grid_size.x == run) {
    pass(ctx.global_id.y, static_cast<uint32>(ctx.global_id.x));
  } else {
    pass(ctx.global_id.x / run, static_cast<uint32>(ctx.global_id.x % run));
  }
}

/// A group's points in shared memory, where it makes passes as `butterflies` does. Its `columns` are that one's
/// `inner`.
template <class Part>
class PointTile {
 public:
  static constexpr int kPoints = fft_points(sizeof(Part));

  Complex<Part> get(int place) const { return {re_[padded(place)], im_[padded(place)]}; }
  void set(int place, Complex<Part> value) {
    re_[padded(place)] = value.re;
    im_[padded(place)] = value.im;
  }

  /// For numbers of a tile's size a multiplication is exact enough, and far quicker.
  static int quotient(int number, float reciprocal) {
    return static_cast<int>((static_cast<float>(number) + 0.5F) * reciprocal);
  }

  /// `length` is the product of the earlier passes' radices. It ends with a barrier.
  template <int Radix>
  void pass(const Context& ctx, int points, int columns, int length) {
    constexpr int kOwn = (kPoints / Radix + kGroup - 1) / kGroup;
    const int run = points / Radix;
    const int done = length * columns;
    // The shift gives 0. It keeps the compiler from holding every radix's places in registers, ahead of the passes.
    const int item = static_cast<int>(ctx.local_id.x) + (length >> 30);
    Complex<Part> values[kOwn][Radix] = {};  // Left unset, they would hold their registers through every pass.
    const auto each = [&](const auto& visit) {
      DC_UNROLL
      for (int i = 0; i < kOwn; ++i) {
        if (const int place = item + i * kGroup; place < run) visit(place, values[i]);
      }
      ctx.barrier();
    };
    each([&](int place, auto& own) {
      DC_UNROLL
      for (int i = 0; i < Radix; ++i) own[i] = get(place + run * i);
    });
    each([&](int place, auto& own) {
      const int start = quotient(place, 1.0F / static_cast<float>(done)) * done;
      const int step = quotient(place - start, 1.0F / static_cast<float>(columns));
      if (length > 1) twiddle(own, static_cast<Part>(step) / static_cast<Part>(length * Radix));
      small_transform(own);
      DC_UNROLL
      for (int i = 0; i < Radix; ++i) set(start * (Radix - 1) + place + done * i, own[i]);
    });
  }

 private:
  static int padded(int place) { return place + (place >> 5); }

  Part re_[kPoints + kPoints / 32];
  Part im_[kPoints + kPoints / 32];
};

/// As `butterflies` with a large radix, for a GPU. A group has `columns` neighbouring butterflies, and transforms them
/// in shared memory with the radices that `factors` lists, 4 bits each.
template <class Part>
DC_KERNEL DC_GROUP_SIZE(kGroup) void butterfly_tiles(Context ctx, Span<const Part> from, Out<Part> to, bool is_first,
                                                     bool is_last, bool inverse, uint32 run, uint32 done, uint32 inner,
                                                     Part scale, int radix, int columns, uint32 factors) {
  using Tile = PointTile<Part>;
  struct Butterfly {
    Index from;  ///< -1 beyond the last.
    Index to;
    Part turns;
  };
  DC_SHARED Tile tile;
  DC_SHARED Butterfly own_butterflies[kMostFftColumns];
  const Index count = from.size() / 2;
  const Index re = inverse ? 1 : 0;
  const int points = radix * columns;
  if (ctx.local_id.x < columns) {
    const Index number = ctx.group_id.x * columns + ctx.local_id.x;
    const auto place = static_cast<uint32>(number % run);
    const uint32 within = place % done;
    const Index start = (number - place) * radix;
    own_butterflies[ctx.local_id.x] = {start < count ? start + place : -1,
                                       start + Index{place - within} * radix + within,
                                       static_cast<Part>(within / inner) / static_cast<Part>(done / inner * radix)};
  }
  ctx.barrier();

  // Neighbouring items move along whichever axis is consecutive in memory.
  constexpr int kOwn = Tile::kPoints / kGroup;
  const auto each_point = [&](bool along_radix, const auto& visit) {
    const int fast = along_radix ? radix : columns;
    DC_UNROLL
    for (int i = 0; i < kOwn; ++i) {
      const int point = min(static_cast<int>(ctx.local_id.x) + i * kGroup, points - 1);
      const int high = Tile::quotient(point, 1.0F / static_cast<float>(fast));
      const int low = point - high * fast;
      const int column = along_radix ? high : low;
      const int leg = along_radix ? low : high;
      const Butterfly& butterfly = own_butterflies[column];
      visit(i, butterfly, leg, leg * columns + column, ctx.local_id.x + i * kGroup < points);
    }
  };
  Complex<Part> held[kOwn];
  each_point(run == 1, [&](int i, const Butterfly& butterfly, int leg, int /*place*/, bool /*exists*/) {
    const Index at = max(butterfly.from, 0) + Index{run} * leg;
    held[i] = {from[is_first ? 2 * at + re : at], from[is_first ? 2 * at + 1 - re : count + at]};
  });
  each_point(run == 1, [&](int i, const Butterfly& butterfly, int leg, int place, bool exists) {
    if (exists) tile.set(place, is_first ? held[i] : held[i] * root_of_unity(butterfly.turns * static_cast<Part>(leg)));
  });
  ctx.barrier();

  for (int length = 1; factors != 0; length *= static_cast<int>(factors & 15), factors >>= 4) {
    switch (factors & 15) {
      case 2: tile.template pass<2>(ctx, points, columns, length); break;
      case 3: tile.template pass<3>(ctx, points, columns, length); break;
      case 4: tile.template pass<4>(ctx, points, columns, length); break;
      case 5: tile.template pass<5>(ctx, points, columns, length); break;
      case 7: tile.template pass<7>(ctx, points, columns, length); break;
      default: tile.template pass<8>(ctx, points, columns, length); break;
    }
  }

  each_point(done == 1, [&](int /*i*/, const Butterfly& butterfly, int leg, int place, bool exists) {
    const Index at = butterfly.to + Index{done} * leg;
    const Complex<Part> value = tile.get(place) * (is_last ? scale : 1);
    if (!exists || butterfly.from < 0) return;
    to[is_last ? 2 * at + re : at] = value.re;
    to[is_last ? 2 * at + 1 - re : count + at] = value.im;
  });
}

/// The steps of Bluestein's algorithm, which makes a transform of any `length` a convolution. The grid is that of `to`:
/// (its length * `inner`, signals). With a `filter`, it multiplies by that; without `from`, it writes the filter; and
/// otherwise it multiplies by the chirp, and pads or crops.
template <class Part>
DC_KERNEL void chirp(Context ctx, Span<const Part> from, Span<const Part> filter, Out<Part> to, Index length,
                     Index from_length, Index inner, bool swaps_from, bool swaps_to, Part scale) {
  const auto [x, signal, z] = ctx.global_id;
  const Index place = x / inner;
  const auto chirp_at = [&](Index at) {
    const Index phase = at * at % (2 * length);
    // The nearer to zero, the more precise.
    const bool is_late = phase > length;
    const auto root =
        root_of_unity(static_cast<Part>(is_late ? 2 * length - phase : phase) / static_cast<Part>(2 * length));
    return is_late ? root.conjugate() : root;
  };
  Complex<Part> value{};
  if (from.empty()) {
    if (const Index distance = min(place, ctx.grid_size.x - place); distance < length)
      value = chirp_at(distance).conjugate();
  } else if (!filter.empty() || place < length) {
    value = complex_at(from, signal * from_length * inner + x);
    value = (swaps_from ? value.swapped() : value) * (filter.empty() ? chirp_at(place) : complex_at(filter, place));
  }
  set_complex<Part>(to, signal * ctx.grid_size.x + x, (swaps_to ? value.swapped() : value) * scale);
}

/// Between the transform of a real row's pairs as `half` complex numbers, and the `half + 1` of its own spectrum. The
/// grid is that of `to`.
template <class Part>
DC_KERNEL void untangle(Context ctx, Span<const Part> from, Out<Part> to, Index half, bool inverse) {
  const auto [k, row, z] = ctx.global_id;
  const Index start = row * (inverse ? half + 1 : half);
  Complex<Part> own = complex_at(from, start + (k == half ? 0 : k));
  Complex<Part> mirror = complex_at(from, start + (k == 0 && !inverse ? 0 : half - k)).conjugate();
  if (inverse && k == 0) own.im = mirror.im = 0;
  const Complex<Part> root = root_of_unity(static_cast<Part>(k) / static_cast<Part>(2 * half));
  const Complex<Part> odd = ((own - mirror) * (inverse ? root.conjugate() : root)).times_minus_i();
  set_complex<Part>(to, row * ctx.grid_size.x + k, inverse ? own + mirror - odd : (own + mirror + odd) * Part{0.5});
}

/// Copies rows, scaled, to the grid's width, and from or to real numbers. What a row lacks of `width` is the mirror
/// image of what it has. If `height` is not zero, the columns that are their own mirror images are made so.
template <class Part>
DC_KERNEL void reshape(Context ctx, Span<const Part> from, Out<Part> to, bool from_real, bool to_real, Index from_width,
                       Index width, Index height, Part scale) {
  const auto [x, row, z] = ctx.global_id;
  Complex<Part> value{};
  if (from_real) {
    value.re = from[row * from_width + x];
  } else {
    value = complex_at(from, row * from_width + (x < from_width ? x : width - x));
    if (x >= from_width) value = value.conjugate();
  }
  if (height != 0 && (x == 0 || 2 * x == width)) {
    const Index y = row % height;
    value = (value + complex_at(from, (row - y + (height - y) % height) * from_width + x).conjugate()) * Part{0.5};
  }
  if (to_real) {
    to[row * ctx.grid_size.x + x] = value.re * scale;
  } else {
    set_complex<Part>(to, row * ctx.grid_size.x + x, value * scale);
  }
}

}  // namespace dc::library
