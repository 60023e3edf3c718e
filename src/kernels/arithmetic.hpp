/// The operations of traced expressions that C++ leaves undefined for some values. These give every value a result, and
/// the same one on every device, so a row that is filtered out can be computed without harm.
#pragma once

#include "base.hpp"

namespace dc::library {

template <class Number>
Number add(Number a, Number b) {
  return detail::plus(a, b);
}

template <class Number>
Number negate(Number a) {
  return detail::negated(a);
}

template <class Number>
Number subtract(Number a, Number b) {
  if constexpr (Real<Number>) {
    return a - b;
  } else {
    return add(a, negate(b));
  }
}

template <class Number>
Number multiply(Number a, Number b) {
  if constexpr (Real<Number>) {
    return a * b;
  } else {
    return static_cast<Number>(detail::pattern(a) * detail::pattern(b));
  }
}

template <class Number>
bool is_minus_one(Number a) {
  return detail::kSigned<Number> && a == static_cast<Number>(-1);
}

template <class Number>
Number divide(Number a, Number b) {
  if constexpr (Real<Number>) {
    return a / b;
  } else {
    const Number quotient = a / (b == 0 || is_minus_one(b) ? 1 : b);
    return b == 0 ? 0 : is_minus_one(b) ? negate(a) : quotient;
  }
}

/// Keeps `a == divide(a, b) * b + modulo(a, b)`.
template <class Number>
Number modulo(Number a, Number b) {
  return subtract(a, multiply(divide(a, b), b));
}

template <class Number>
Number shift_left(Number a, uint64 count) {
  return count < 8 * sizeof(Number) ? static_cast<Number>(detail::pattern(a) << static_cast<int>(count)) : 0;
}

template <class Number>
Number shift_right(Number a, uint64 count) {
  constexpr int kLast = 8 * sizeof(Number) - 1;
  return static_cast<Number>(count <= kLast ? a >> static_cast<int>(count) : (a >> kLast) >> 1);
}

template <class Number>
Number magnitude(Number a) {
  if constexpr (Real<Number>) {
    return abs(a);
  } else {
    return detail::less(a, 0) ? negate(a) : a;
  }
}

template <class Number>
constexpr Number highest() {
  if constexpr (__is_same(Number, bool)) {
    return true;
  } else {
    return static_cast<Number>(~uint64{0} >> (64 - 8 * sizeof(Number) + (detail::kSigned<Number> ? 1 : 0)));
  }
}

template <class Number>
constexpr Number lowest() {
  return detail::kSigned<Number> ? static_cast<Number>(-highest<Number>() - 1) : Number{};
}

/// A real number saturates on its way to an integer, and NaN becomes 0.
template <class To, class From>
To cast(From from) {
  if constexpr (Real<From> && !Real<To> && !__is_same(To, bool)) {
    const Wide<From> value = from;
    constexpr auto kLow = static_cast<Wide<From>>(lowest<To>());
    constexpr auto kBeyond = static_cast<Wide<From>>(highest<To>() / 2 + 1) * 2;  // NOLINT(*-integer-division)
    const auto within = static_cast<To>(value >= kLow && value < kBeyond ? value : 0);
    return value < kLow ? lowest<To>() : value >= kBeyond ? highest<To>() : within;
  } else {
    return static_cast<To>(static_cast<Wide<From>>(from));
  }
}

/// These two skip a NaN, unless both are one.
template <class Number>
Number least(Number a, Number b) {
  return b < a || (Real<Number> && a != a) ? b : a;  // NOLINT(misc-redundant-expression)
}

template <class Number>
Number greatest(Number a, Number b) {
  return a < b || (Real<Number> && a != a) ? b : a;  // NOLINT(misc-redundant-expression)
}

}  // namespace dc::library
