/// Complex numbers, and Fourier transforms of a few of them in registers.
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

/// Multiplies each value by the root of its number times `turns`.
template <int Count, class Part>
void twiddle(Complex<Part> (&values)[Count], Part turns) {
  Complex<Part> roots[Count];
  DC_UNROLL
  for (int i = 1; i < Count; ++i) {
    const int lowest = i & -i;
    roots[i] = i == lowest ? root_of_unity(turns * static_cast<Part>(i)) : roots[lowest] * roots[i - lowest];
    values[i] = values[i] * roots[i];
  }
}

}  // namespace dc::library
