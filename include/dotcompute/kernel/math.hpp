/// The functions of <cmath>, and `min`, `max` and `clamp`, without the cost of a standard header.
#pragma once

#include <dotcompute/kernel/context.hpp>
#include <dotcompute/kernel/narrow_float.hpp>

// Names here avoid those that people pass with -D, such as T, N and Real.
namespace dc {
namespace detail {

template <class Operand>
concept Floating = __is_same(Operand, float) || __is_same(Operand, double);

template <class Operand>
concept Whole = !__is_enum(Operand) && !__is_class(Operand) && requires(Operand value) { value % value; };

template <class Operand>
concept Narrow = __is_same(Operand, half) || __is_same(Operand, bfloat16);

template <class Operand>
concept Arithmetic = Floating<Operand> || Narrow<Operand> || Whole<Operand>;

template <bool Condition, class Then, class Else>
struct Choose {
  using Chosen = Then;
};
template <class Then, class Else>
struct Choose<false, Then, Else> {
  using Chosen = Else;
};

/// As in <cmath>: `float` when every argument is one or is narrower, else `double`.
template <class... Operand>
using RealFor = typename Choose<((__is_same(Operand, float) || Narrow<Operand>) && ...), float, double>::Chosen;

template <class Operand>
inline constexpr bool kSigned = static_cast<Operand>(-1) < static_cast<Operand>(0);

/// The usual common type, except that a signed and an unsigned integer meet in `Index` where that type is unsigned.
template <class First, class Second>
struct Common {
  using Usual = typename Choose<__is_same(First, Second), First, decltype(+First{} + +Second{})>::Chosen;
  using Chosen = typename Choose<(kSigned<First> || kSigned<Second>) && !kSigned<Usual>, Index, Usual>::Chosen;
};

/// Compares values, not bit patterns: -1 is less than 1u.
template <class First, class Second>
constexpr bool less(First a, Second b) {
  using Usual = typename Common<First, Second>::Usual;
  if constexpr (kSigned<First> && !kSigned<Usual>) {
    if (a < 0) return true;
  }
  if constexpr (kSigned<Second> && !kSigned<Usual>) {
    if (b < 0) return false;
  }
  return static_cast<Usual>(a) < static_cast<Usual>(b);
}

}  // namespace detail

/// Like `std::min`, by value and for mixed types.
template <detail::Arithmetic First, detail::Arithmetic Second>
constexpr auto min(First a, Second b) {
  using Result = typename detail::Common<First, Second>::Chosen;
  return detail::less(b, a) ? static_cast<Result>(b) : static_cast<Result>(a);
}

/// Like `std::max`, by value and for mixed types. With an unsigned argument the result is never negative.
template <detail::Arithmetic First, detail::Arithmetic Second>
constexpr auto max(First a, Second b) {
  using Result = typename detail::Common<First, Second>::Usual;
  return detail::less(a, b) ? static_cast<Result>(b) : static_cast<Result>(a);
}

/// `min(max(value, low), high)`.
template <detail::Arithmetic Operand, detail::Arithmetic Low, detail::Arithmetic High>
constexpr auto clamp(Operand value, Low low, High high) {
  return dc::min(dc::max(value, low), high);
}

template <detail::Arithmetic Operand>
constexpr Operand abs(Operand x) {
  if constexpr (__is_same(Operand, float)) {
    return __builtin_fabsf(x);
  } else if constexpr (__is_same(Operand, double)) {
    return __builtin_fabs(x);
  } else if constexpr (detail::Narrow<Operand>) {
    return Operand::from_bits(x.bits() & 0x7fffU);
  } else if constexpr (detail::kSigned<Operand>) {
    return static_cast<Operand>(x < 0 ? -x : x);
  } else {
    return x;
  }
}

#define DC_CALL_BUILTIN(name, Chosen, ...)   \
  if constexpr (__is_same(Chosen, float)) {  \
    return __builtin_##name##f(__VA_ARGS__); \
  } else {                                   \
    return __builtin_##name(__VA_ARGS__);    \
  }
#define DC_UNARY(name)                                      \
  template <detail::Arithmetic Operand>                     \
  auto name(Operand x) {                                    \
    using Rounded = detail::RealFor<Operand>;               \
    DC_CALL_BUILTIN(name, Rounded, static_cast<Rounded>(x)) \
  }
#define DC_BINARY(name)                                                              \
  template <detail::Arithmetic First, detail::Arithmetic Second>                     \
  auto name(First x, Second y) {                                                     \
    using Rounded = detail::RealFor<First, Second>;                                  \
    DC_CALL_BUILTIN(name, Rounded, static_cast<Rounded>(x), static_cast<Rounded>(y)) \
  }
#define DC_CLASSIFY(name)                                                   \
  template <detail::Arithmetic Operand>                                     \
  constexpr bool name(Operand x) {                                          \
    return __builtin_##name(static_cast<detail::RealFor<Operand>>(x)) != 0; \
  }

// clang-format off
DC_UNARY(sqrt) DC_UNARY(cbrt) DC_UNARY(fabs) DC_BINARY(hypot) DC_BINARY(pow)
DC_UNARY(exp) DC_UNARY(exp2) DC_UNARY(expm1) DC_UNARY(log) DC_UNARY(log2) DC_UNARY(log10) DC_UNARY(log1p)
DC_UNARY(sin) DC_UNARY(cos) DC_UNARY(tan) DC_UNARY(asin) DC_UNARY(acos) DC_UNARY(atan) DC_BINARY(atan2)
DC_UNARY(sinh) DC_UNARY(cosh) DC_UNARY(tanh) DC_UNARY(asinh) DC_UNARY(acosh) DC_UNARY(atanh)
DC_UNARY(erf) DC_UNARY(erfc) DC_UNARY(tgamma) DC_UNARY(lgamma)
DC_UNARY(floor) DC_UNARY(ceil) DC_UNARY(trunc) DC_UNARY(round) DC_UNARY(rint) DC_UNARY(nearbyint)
DC_UNARY(lround) DC_UNARY(llround) DC_UNARY(lrint) DC_UNARY(llrint) DC_UNARY(logb) DC_UNARY(ilogb)
DC_BINARY(fmod) DC_BINARY(remainder) DC_BINARY(fmin) DC_BINARY(fmax) DC_BINARY(fdim)
DC_BINARY(copysign) DC_BINARY(nextafter)
DC_CLASSIFY(isnan) DC_CLASSIFY(isinf) DC_CLASSIFY(isfinite) DC_CLASSIFY(isnormal) DC_CLASSIFY(signbit)

/// `x * y + z`, rounded once.
template <detail::Arithmetic First, detail::Arithmetic Second, detail::Arithmetic Third>
auto fma(First x, Second y, Third z) {
  // clang-format on
  using Rounded = detail::RealFor<First, Second, Third>;
  DC_CALL_BUILTIN(fma, Rounded, static_cast<Rounded>(x), static_cast<Rounded>(y), static_cast<Rounded>(z))
}

/// `1 / sqrt(x)`.
template <detail::Arithmetic Operand>
auto rsqrt(Operand x) {
  return detail::RealFor<Operand>{1} / dc::sqrt(x);
}

template <detail::Floating Operand>
Operand ldexp(Operand x, int exponent) {
  DC_CALL_BUILTIN(ldexp, Operand, x, exponent)
}

template <detail::Floating Operand>
Operand scalbn(Operand x, int exponent) {
  return dc::ldexp(x, exponent);
}

template <detail::Floating Operand>
Operand frexp(Operand x, int* exponent) {
  DC_CALL_BUILTIN(frexp, Operand, x, exponent)
}

template <detail::Floating Operand>
Operand modf(Operand x, Operand* whole) {
  DC_CALL_BUILTIN(modf, Operand, x, whole)
}

template <detail::Floating Operand>
Operand remquo(Operand x, Operand y, int* quotient) {
  DC_CALL_BUILTIN(remquo, Operand, x, y, quotient)
}

#undef DC_CLASSIFY
#undef DC_BINARY
#undef DC_UNARY
#undef DC_CALL_BUILTIN

}  // namespace dc
