/// The passes of a Fourier transform, where no vendor's library does it. Buffers are of real numbers: either the parts
/// of each complex number in turn, or between two passes, all real parts and then all imaginary ones.
///
/// Every transform is a forward one. An inverse swaps the two parts on the way in and on the way out.
#pragma once

#include "base.hpp"

namespace dc::library {

template <class Part>
struct Complex {
  Part re;
  Part im;

  constexpr Complex conjugate() const { return {re, -im}; }
  constexpr Complex swapped() const { return {im, re}; }
  constexpr Complex times_minus_i() const { return {im, -re}; }
  friend constexpr Complex operator+(Complex a, Complex b) { return {a.re + b.re, a.im + b.im}; }
  friend constexpr Complex operator-(Complex a, Complex b) { return {a.re - b.re, a.im - b.im}; }
  friend constexpr Complex operator*(Complex a, Part b) { return {a.re * b, a.im * b}; }
  friend constexpr Complex operator*(Complex a, Complex b) {
    return {a.re * b.re - a.im * b.im, a.re * b.im + a.im * b.re};
  }
};

/// Taylor's series of the cosine from its term of this power on, or for odd powers that of sin(x) / x.
template <int Power, class Part>
constexpr Part series(Part square) {
  if constexpr (Power > (sizeof(Part) == 4 ? 8 : 17)) {
    return 1;
  } else {
    constexpr Part kFactor = Part{-1} / ((Power + 1) * (Power + 2));
    return square * kFactor * series<Power + 2>(square) + 1;
  }
}

/// exp(-2 pi i turns). It needs no maths library, and is quicker than a table that has to be gathered from.
template <class Part>
constexpr Complex<Part> root_of_unity(Part turns) {
  constexpr auto kTurn = static_cast<Part>(6.283185307179586476925);
  const auto quarters = static_cast<int>(turns * 4 + Part{0.5});
  const Part angle = (turns - static_cast<Part>(quarters) / 4) * kTurn;
  Complex<Part> root{series<0>(angle * angle), -angle * series<1>(angle * angle)};
  if ((quarters & 1) != 0) root = root.times_minus_i();
  return (quarters & 2) != 0 ? root * Part{-1} : root;
}

template <class Part, int Count>
struct Roots {
  constexpr Roots() {
    for (int i = 0; i < Count; ++i) {
      const Complex<double> root = root_of_unity(static_cast<double>(i) / Count);
      at[i] = {static_cast<Part>(root.re), static_cast<Part>(root.im)};
    }
  }

  Complex<Part> at[Count] = {};
};

template <int Count, class Part>
void small_transform(Complex<Part> (&values)[Count]) {
  static constexpr Roots<Part, Count> kRoots;
  constexpr int kHalf = Count / 2;
  if constexpr (Count % 2 == 0) {
    Complex<Part> even[kHalf];
    Complex<Part> odd[kHalf];
    DC_UNROLL
    for (int i = 0; i < Count; ++i) (i % 2 == 0 ? even : odd)[i / 2] = values[i];
    small_transform(even);
    small_transform(odd);
    DC_UNROLL
    for (int i = 0; i < kHalf; ++i) {
      const Complex<Part> turned = i == 0 ? odd[i] : 4 * i == Count ? odd[i].times_minus_i() : odd[i] * kRoots.at[i];
      values[i] = even[i] + turned;
      values[i + kHalf] = even[i] - turned;
    }
  } else if constexpr (Count > 1) {
    // Values that lie opposite each other share their cosines and sines.
    Complex<Part> sums[kHalf];
    Complex<Part> differences[kHalf];
    const Complex<Part> first = values[0];
    DC_UNROLL
    for (int i = 0; i < kHalf; ++i) {
      sums[i] = values[i + 1] + values[Count - 1 - i];
      differences[i] = values[i + 1] - values[Count - 1 - i];
      values[0] = values[0] + sums[i];
    }
    DC_UNROLL
    for (int k = 1; k <= kHalf; ++k) {
      Complex<Part> cosines = first;
      Complex<Part> sines{};
      DC_UNROLL
      for (int i = 0; i < kHalf; ++i) {
        cosines = cosines + sums[i] * kRoots.at[(i + 1) * k % Count].re;
        sines = sines + differences[i] * kRoots.at[(i + 1) * k % Count].im;
      }
      values[k] = cosines - sines.times_minus_i();
      values[Count - k] = cosines + sines.times_minus_i();
    }
  }
}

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
      Complex<Part> roots[Radix];
      DC_UNROLL
      for (int i = 1; i < Radix; ++i) {
        const int lowest = i & -i;
        roots[i] = i == lowest ? root_of_unity(turns * static_cast<Part>(i)) : roots[lowest] * roots[i - lowest];
        values[i] = values[i] * roots[i];
      }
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
