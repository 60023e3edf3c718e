/// A number's *rank* is an unsigned integer of its width that sorts as it does. -0 and +0 have one rank, and all NaNs
/// the last, in either direction.
#pragma once

#include "base.hpp"

namespace dc::library {

template <class Bits>
inline constexpr Bits kSign = static_cast<Bits>(Bits{1} << (8 * sizeof(Bits) - 1));

template <Real Number>
inline constexpr auto kInfinity = static_cast<BitsOf<Number>>(sizeof(Number) == 8          ? 0x7ff0000000000000
                                                              : sizeof(Number) == 4        ? 0x7f800000
                                                              : __is_same(Number, float16) ? 0x7c00
                                                                                           : 0x7f80);

/// Works on bits alone, so it needs no `double`. `flip` is all ones for descending order, and else zero. For an
/// integer, whose `Number` is then its unsigned type, the sign bit of `flip` is inverted if it has a sign.
template <class Number>
BitsOf<Number> rank_of(BitsOf<Number> bits, BitsOf<Number> flip) {
  using Bits = BitsOf<Number>;
  if constexpr (Real<Number>) {
    const auto magnitude = static_cast<Bits>(bits & ~kSign<Bits>);
    const bool is_below = ((bits ^ flip) & kSign<Bits>) != 0;
    const auto rank = static_cast<Bits>(is_below ? kSign<Bits> - magnitude : kSign<Bits> + magnitude);
    return magnitude > kInfinity<Number> ? static_cast<Bits>(~Bits{0}) : rank;
  } else {
    return static_cast<Bits>(bits ^ flip);
  }
}

template <class Number, bool Descending>
constexpr BitsOf<Number> flip_for() {
  using Bits = BitsOf<Number>;
  const Bits flip = Descending ? static_cast<Bits>(~Bits{0}) : Bits{0};
  if constexpr (!Real<Number>) {
    if (detail::kSigned<Number>) return static_cast<Bits>(flip ^ kSign<Bits>);
  }
  return flip;
}

template <bool Descending, class Number>
BitsOf<Number> rank(Number number) {
  return rank_of<Number>(bit_cast<BitsOf<Number>>(number), flip_for<Number, Descending>());
}

/// The number with this ascending rank.
template <class Number>
Number unrank(BitsOf<Number> rank) {
  using Bits = BitsOf<Number>;
  if constexpr (Real<Number>) {
    return bit_cast<Number>(static_cast<Bits>(rank >= kSign<Bits> ? rank - kSign<Bits> : 0 - rank));
  } else if constexpr (__is_same(Number, bool)) {
    return rank != 0;
  } else {
    return static_cast<Number>(rank ^ flip_for<Number, false>());
  }
}

/// Ranks cut into words, the most significant first.
template <int Count>
struct Key {
  uint32 words[Count];

  friend bool operator==(const Key& a, const Key& b) {
    uint32 difference = 0;
    DC_UNROLL
    for (int i = 0; i < Count; ++i) difference |= a.words[i] ^ b.words[i];
    return difference == 0;
  }
  friend bool operator<(const Key& a, const Key& b) {
    bool is_less = false;
    DC_UNROLL
    for (int i = Count - 1; i >= 0; --i) is_less = a.words[i] == b.words[i] ? is_less : a.words[i] < b.words[i];
    return is_less;
  }

  /// Its upper bits are the best.
  uint32 hash() const {
    uint32 mixed = 0;
    DC_UNROLL
    for (int i = 0; i < Count; ++i) mixed = (mixed ^ (mixed >> 15) ^ words[i]) * 0x9e3779b1U;
    return (mixed ^ (mixed >> 15)) * 0x85ebca6bU;
  }
};

}  // namespace dc::library
