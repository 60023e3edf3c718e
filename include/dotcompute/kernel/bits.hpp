/// Bit operations on integers of 8 to 64 bits, signed or not, without the cost of <bit>.
#pragma once

#include <dotcompute/kernel/math.hpp>

namespace dc {
namespace detail {

template <class Operand>
concept BitPattern = Whole<Operand> && !__is_same(Operand, bool) && sizeof(Operand) <= 8;

template <class Operand>
inline constexpr int kBits = 8 * sizeof(Operand);

/// The same bits in an unsigned integer of 32 or 64 bits, with zeros above them.
template <class Operand>
constexpr auto pattern(Operand value) {
  using Unsigned = typename Choose<(sizeof(Operand) > 4), unsigned long long, unsigned>::Chosen;
  return static_cast<Unsigned>(value) & (~Unsigned{0} >> (kBits<Unsigned> - kBits<Operand>));
}

}  // namespace detail

template <class To, class From>
constexpr To bit_cast(const From& from) {
  return __builtin_bit_cast(To, from);
}

template <detail::BitPattern Operand>
constexpr int popcount(Operand value) {
  return __builtin_popcountll(detail::pattern(value));
}

/// Zeros above the highest one; the type's width for 0.
template <detail::BitPattern Operand>
constexpr int countl_zero(Operand value) {
  const auto bits = detail::pattern(value);
  if (bits == 0) return detail::kBits<Operand>;
  return sizeof(Operand) > 4 ? __builtin_clzll(bits)
                             : __builtin_clz(static_cast<unsigned>(bits)) - (32 - detail::kBits<Operand>);
}

/// Zeros below the lowest one; the type's width for 0.
template <detail::BitPattern Operand>
constexpr int countr_zero(Operand value) {
  const auto bits = detail::pattern(value);
  if (bits == 0) return detail::kBits<Operand>;
  return sizeof(Operand) > 4 ? __builtin_ctzll(bits) : __builtin_ctz(static_cast<unsigned>(bits));
}

/// By any count, also a negative one.
template <detail::BitPattern Operand>
constexpr Operand rotl(Operand value, int count) {
  constexpr unsigned kMask = detail::kBits<Operand> - 1;
  const auto by = static_cast<unsigned>(count);
  return static_cast<Operand>((detail::pattern(value) << (by & kMask)) |
                              (detail::pattern(value) >> ((0 - by) & kMask)));
}

template <detail::BitPattern Operand>
constexpr Operand rotr(Operand value, int count) {
  return dc::rotl(value, -(count % detail::kBits<Operand>));
}

template <detail::BitPattern Operand>
constexpr Operand byteswap(Operand value) {
  if constexpr (sizeof(Operand) > 4) {
    return static_cast<Operand>(__builtin_bswap64(detail::pattern(value)));
  } else {
    return static_cast<Operand>(__builtin_bswap32(detail::pattern(value)) >> (32 - detail::kBits<Operand>));
  }
}

template <detail::BitPattern Operand>
constexpr Operand reverse_bits(Operand value) {
  auto bits = detail::pattern(dc::byteswap(value));
  const auto swap = [&](unsigned long long lower_halves, int distance) {
    const auto mask = static_cast<decltype(bits)>(lower_halves);
    bits = ((bits & mask) << distance) | ((bits >> distance) & mask);
  };
  swap(0x0f0f0f0f0f0f0f0f, 4);
  swap(0x3333333333333333, 2);
  swap(0x5555555555555555, 1);
  return static_cast<Operand>(bits);
}

/// The upper half of the product in twice the width.
template <detail::BitPattern Operand>
constexpr Operand mul_high(Operand a, Operand b) {
  using Long = typename detail::Choose<(sizeof(Operand) > 4), __int128_t, long long>::Chosen;
  using UnsignedLong = typename detail::Choose<(sizeof(Operand) > 4), __uint128_t, unsigned long long>::Chosen;
  using Product = typename detail::Choose<detail::kSigned<Operand>, Long, UnsignedLong>::Chosen;
  return static_cast<Operand>((static_cast<Product>(a) * b) >> detail::kBits<Operand>);
}

}  // namespace dc
