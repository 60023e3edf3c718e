/// 16-bit floating point that behaves the same on the host and on every device.
#pragma once

namespace dc {
namespace detail {

using Word16 = __UINT16_TYPE__;
using Word32 = __UINT32_TYPE__;

/// `bits >> shift`, rounded to nearest and ties to even.
constexpr Word32 shift_rounding(Word32 bits, unsigned shift) {
  return (bits + (Word32{1} << (shift - 1)) - 1 + ((bits >> shift) & 1)) >> shift;
}

/// The neighbouring `float` whose last bit is set, unless one is exact. Rounding it to a narrower type gives what
/// rounding `value` itself would.
constexpr float round_to_odd(double value) {
  const auto nearest = static_cast<float>(value);
  const double back = nearest;
  const Word32 toward_zero = __builtin_bit_cast(Word32, nearest) - ((value > 0 ? back > value : back < value) ? 1 : 0);
  return __builtin_bit_cast(float, toward_zero | (back < value || back > value ? 1 : 0));
}

/// Likewise, without `double`, which some devices lack and which would itself round a long integer.
template <class Integer>
constexpr float round_integer_to_odd(Integer value) {
  using Word64 = __UINT64_TYPE__;
  const bool is_positive = static_cast<Integer>(-1) > 0 || static_cast<__INT64_TYPE__>(value) >= 0;
  const Word64 magnitude = is_positive ? static_cast<Word64>(value) : 0 - static_cast<Word64>(value);
  const Word64 dropped = (magnitude >> 24) == 0 ? 0 : ~Word64{0} >> __builtin_clzll(magnitude >> 24);
  const auto odd = static_cast<float>((magnitude & ~dropped) | ((magnitude & dropped) != 0 ? dropped + 1 : 0));
  return is_positive ? odd : -odd;
}

/// IEEE 754's binary16. Kernels use the device's own conversions.
struct HalfFormat {
  static constexpr Word16 encode(float value) {
#ifdef __DOTCOMPUTE__
    if (!__builtin_is_constant_evaluated()) return __builtin_bit_cast(Word16, static_cast<_Float16>(value));
#endif
    const Word32 bits = __builtin_bit_cast(Word32, value);
    const Word32 sign = (bits >> 16) & 0x8000;
    const Word32 magnitude = bits & 0x7fffffff;
    const Word32 exponent = magnitude >> 23;
    if (magnitude > 0x7f800000) return static_cast<Word16>(sign | 0x7e00);
    if (exponent > 142) return static_cast<Word16>(sign | 0x7c00);
    if (exponent > 112) return static_cast<Word16>(sign | shift_rounding(magnitude - (112U << 23), 13));
    if (exponent < 102) return static_cast<Word16>(sign);
    return static_cast<Word16>(sign | shift_rounding((magnitude & 0x7fffff) | 0x800000, 126 - exponent));
  }

  static constexpr float decode(Word16 bits) {
#ifdef __DOTCOMPUTE__
    if (!__builtin_is_constant_evaluated()) return __builtin_bit_cast(_Float16, bits);
#endif
    const Word32 magnitude = bits & 0x7fffU;
    const Word32 rebias = magnitude >= 0x7c00 ? 224U << 23 : 112U << 23;
    const float value = magnitude < 0x400 ? static_cast<float>(magnitude) * 0x1p-24F
                                          : __builtin_bit_cast(float, (magnitude << 13) + rebias);
    return __builtin_bit_cast(float, __builtin_bit_cast(Word32, value) | ((bits & 0x8000U) << 16));
  }
};

/// The upper half of a `float`.
struct BFloatFormat {
  static constexpr Word16 encode(float value) {
    const Word32 bits = __builtin_bit_cast(Word32, value);
    return static_cast<Word16>((bits & 0x7fffffff) > 0x7f800000 ? (bits >> 16) | 0x40 : shift_rounding(bits, 16));
  }

  static constexpr float decode(Word16 bits) { return __builtin_bit_cast(float, Word32{bits} << 16); }
};

/// Converts to `float` by itself, and from any number only when asked. Arithmetic between two of one kind is rounded to
/// that kind; with anything else it is done in `float` or `double`.
// NOLINTBEGIN(*-crtp-constructor-accessibility, *-macro-parentheses): constructors are inherited; `symbol` is a token.
template <class Self, class Format>
class NarrowFloat {
 public:
  NarrowFloat() = default;

  template <class Source>
    requires requires(Source value) { static_cast<double>(value); }
  constexpr explicit NarrowFloat(Source value) : bits_(Format::encode(to_float(value))) {}

  constexpr operator float() const { return Format::decode(bits_); }

  static constexpr Self from_bits(Word16 bits) { return __builtin_bit_cast(Self, bits); }
  constexpr Word16 bits() const { return bits_; }

  constexpr Self operator-() const { return from_bits(static_cast<Word16>(bits_ ^ 0x8000U)); }

  // `float` has more than twice the digits, so computing in it and rounding again is as good as rounding once.
#define DC_OPERATOR(symbol)                                          \
  friend constexpr Self operator symbol(Self a, Self b) {            \
    return Self{static_cast<float>(a) symbol static_cast<float>(b)}; \
  }                                                                  \
  template <class Operand>                                           \
  constexpr Self& operator symbol##=(Operand other) {                \
    auto& self = static_cast<Self&>(*this);                          \
    return self = Self{self symbol other};                           \
  }
  DC_OPERATOR(+)
  DC_OPERATOR(-)
  DC_OPERATOR(*)
  DC_OPERATOR(/)
#undef DC_OPERATOR

 private:
  template <class Source>
  static constexpr float to_float(Source value) {
    if constexpr (__is_same(Source, float) || sizeof(Source) <= 2) {
      return static_cast<float>(value);
    } else if constexpr (sizeof(Source) <= 8 && !__is_class(Source) && !__is_enum(Source) && requires { value % 2; }) {
      return round_integer_to_odd(value);
    } else {
      return round_to_odd(static_cast<double>(value));
    }
  }

  Word16 bits_;
};
// NOLINTEND(*-crtp-constructor-accessibility, *-macro-parentheses)

}  // namespace detail

/// 11 significant bits, up to 65,504.
class half : public detail::NarrowFloat<half, detail::HalfFormat> {
 public:
  using NarrowFloat::NarrowFloat;
};

/// 8 significant bits, with the range of `float`.
class bfloat16 : public detail::NarrowFloat<bfloat16, detail::BFloatFormat> {
 public:
  using NarrowFloat::NarrowFloat;
};

}  // namespace dc
