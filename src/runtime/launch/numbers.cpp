#include "runtime/launch/numbers.hpp"

#include <cmath>
#include <cstring>
#include <type_traits>
#include <utility>

#include "bundle/scalars.hpp"
#include "runtime/text.hpp"

namespace dc::detail {
namespace {

/// Calls `use` with a zero of the type, if it is one that converts.
template <class Use>
void with_type(Scalar type, Use use) {
  if (type == Scalar::None) return;
  bundle::visit_scalar(type, [&]<class T>(T zero) {
    if constexpr (std::is_arithmetic_v<T> && !std::is_same_v<T, bool>) use(zero);
  });
}

template <class To, class From>
Conversion store(From value, std::byte* to) {
  if constexpr (std::is_integral_v<To> && !std::is_integral_v<From>) {
    return Conversion::WrongType;
  } else {
    const auto converted = static_cast<To>(+value);
    if constexpr (std::is_integral_v<To>) {
      if (!std::in_range<To>(value)) return Conversion::OutOfRange;
    } else if (std::isinf(converted) && !std::isinf(value)) {
      return Conversion::OutOfRange;
    }
    std::memcpy(to, &converted, sizeof converted);
    return Conversion::Done;
  }
}

}  // namespace

Conversion convert_number(Scalar from_type, const void* from, Scalar to_type, std::byte* to) {
  if (from_type == to_type) {
    std::memcpy(to, from, size_of(to_type));
    return Conversion::Done;
  }
  Conversion result = Conversion::WrongType;
  with_type(from_type, [&](auto value) {
    std::memcpy(&value, from, sizeof value);
    with_type(to_type, [&]<class To>(To) { result = store<To>(value, to); });
  });
  return result;
}

std::string number_text(Scalar type, const void* number) {
  std::string result;
  with_type(type, [&](auto value) {
    std::memcpy(&value, number, sizeof value);
    result = text(value);
  });
  return result;
}

}  // namespace dc::detail
