/// The functions of <cmath>, and `min`, `max` and `clamp`, without the cost of a standard header.
#pragma once

#include <dotcompute/kernel/context.hpp>

namespace dc {
namespace detail {

template <class T>
concept Floating = __is_same(T, float) || __is_same(T, double);

template <class T>
concept Integer = !__is_enum(T) && !__is_class(T) && requires(T value) { value % value; };

template <class T>
concept Number = Floating<T> || Integer<T>;

template <bool Condition, class Then, class Else>
struct Choose {
  using Type = Then;
};
template <class Then, class Else>
struct Choose<false, Then, Else> {
  using Type = Else;
};

/// As in <cmath>: `float` when every argument is one, else `double`.
template <class... T>
using Real = typename Choose<(__is_same(T, float) && ...), float, double>::Type;

template <class T>
inline constexpr bool kSigned = static_cast<T>(-1) < static_cast<T>(0);

/// The usual common type, except that a signed and an unsigned integer meet in `Index` where that type is unsigned.
template <class A, class B>
struct Common {
  using Usual = decltype(true ? A{} : B{});
  using Type = typename Choose<(kSigned<A> || kSigned<B>) && !kSigned<Usual>, Index, Usual>::Type;
};

/// Compares values, not bit patterns: -1 is less than 1u.
template <class A, class B>
constexpr bool less(A a, B b) {
  using Usual = typename Common<A, B>::Usual;
  if constexpr (kSigned<A> && !kSigned<Usual>) {
    if (a < 0) return true;
  }
  if constexpr (kSigned<B> && !kSigned<Usual>) {
    if (b < 0) return false;
  }
  return static_cast<Usual>(a) < static_cast<Usual>(b);
}

}  // namespace detail

/// Like `std::min`, by value and for mixed types.
template <detail::Number A, detail::Number B>
constexpr auto min(A a, B b) {
  using Result = typename detail::Common<A, B>::Type;
  return detail::less(b, a) ? static_cast<Result>(b) : static_cast<Result>(a);
}

/// Like `std::max`, by value and for mixed types. With an unsigned argument the result is never negative.
template <detail::Number A, detail::Number B>
constexpr auto max(A a, B b) {
  using Result = typename detail::Common<A, B>::Usual;
  return detail::less(a, b) ? static_cast<Result>(b) : static_cast<Result>(a);
}

/// `min(max(value, low), high)`.
template <detail::Number T, detail::Number Low, detail::Number High>
constexpr auto clamp(T value, Low low, High high) {
  return dc::min(dc::max(value, low), high);
}

template <detail::Number T>
constexpr T abs(T x) {
  if constexpr (__is_same(T, float)) {
    return __builtin_fabsf(x);
  } else if constexpr (__is_same(T, double)) {
    return __builtin_fabs(x);
  } else if constexpr (detail::kSigned<T>) {
    return static_cast<T>(x < 0 ? -x : x);
  } else {
    return x;
  }
}

#define DC_CALL_BUILTIN(name, Type, ...)     \
  if constexpr (__is_same(Type, float)) {    \
    return __builtin_##name##f(__VA_ARGS__); \
  } else {                                   \
    return __builtin_##name(__VA_ARGS__);    \
  }
#define DC_UNARY(name)                          \
  template <detail::Number T>                   \
  auto name(T x) {                              \
    using R = detail::Real<T>;                  \
    DC_CALL_BUILTIN(name, R, static_cast<R>(x)) \
  }
#define DC_BINARY(name)                                            \
  template <detail::Number A, detail::Number B>                    \
  auto name(A x, B y) {                                            \
    using R = detail::Real<A, B>;                                  \
    DC_CALL_BUILTIN(name, R, static_cast<R>(x), static_cast<R>(y)) \
  }
#define DC_CLASSIFY(name)                                          \
  template <detail::Number T>                                      \
  constexpr bool name(T x) {                                       \
    return __builtin_##name(static_cast<detail::Real<T>>(x)) != 0; \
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
template <detail::Number A, detail::Number B, detail::Number C>
auto fma(A x, B y, C z) {
  // clang-format on
  using R = detail::Real<A, B, C>;
  DC_CALL_BUILTIN(fma, R, static_cast<R>(x), static_cast<R>(y), static_cast<R>(z))
}

/// `1 / sqrt(x)`.
template <detail::Number T>
auto rsqrt(T x) {
  return detail::Real<T>{1} / dc::sqrt(x);
}

template <detail::Floating T>
T ldexp(T x, int exponent) {
  DC_CALL_BUILTIN(ldexp, T, x, exponent)
}

template <detail::Floating T>
T scalbn(T x, int exponent) {
  return dc::ldexp(x, exponent);
}

template <detail::Floating T>
T frexp(T x, int* exponent) {
  DC_CALL_BUILTIN(frexp, T, x, exponent)
}

template <detail::Floating T>
T modf(T x, T* whole) {
  DC_CALL_BUILTIN(modf, T, x, whole)
}

template <detail::Floating T>
T remquo(T x, T y, int* quotient) {
  DC_CALL_BUILTIN(remquo, T, x, y, quotient)
}

#undef DC_CLASSIFY
#undef DC_BINARY
#undef DC_UNARY
#undef DC_CALL_BUILTIN

}  // namespace dc
