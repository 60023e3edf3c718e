/// The host types that can cross to a device.
#pragma once

#include <dotcompute/kernel/context.hpp>
#include <dotcompute/kernel/narrow_float.hpp>
#include <dotcompute/signature.hpp>

#include <concepts>
#include <cstddef>
#include <cstdint>
#include <iterator>
#include <span>
#include <type_traits>

namespace dc {

/// What a buffer can hold, and what a kernel can take by value.
template <class T>
concept Element = std::is_trivially_copyable_v<T> && !std::is_pointer_v<T> && !std::is_member_pointer_v<T> &&
                  !std::is_volatile_v<T> && alignof(T) <= 64;

/// The machine type of `T`; `Scalar::None` for a struct.
template <class T>
constexpr Scalar scalar_of() {
  using Plain = std::remove_cv_t<T>;
  if constexpr (std::is_enum_v<Plain>) {
    return scalar_of<std::underlying_type_t<Plain>>();
  } else if constexpr (std::is_same_v<Plain, bool>) {
    return Scalar::Bool;
  } else if constexpr (std::is_same_v<Plain, float>) {
    return Scalar::Float32;
  } else if constexpr (std::is_same_v<Plain, double>) {
    return Scalar::Float64;
  } else if constexpr (std::is_same_v<Plain, half> || std::is_same_v<Plain, bfloat16>) {
    return std::is_same_v<Plain, half> ? Scalar::Float16 : Scalar::BFloat16;
// Before version 13, GCC has _Float16 in C++ on x86-64 alone.
#if defined(__FLT16_MANT_DIG__) && (defined(__clang__) || defined(__x86_64__) || __GNUC__ >= 13)
  } else if constexpr (std::is_same_v<Plain, _Float16>) {
    return Scalar::Float16;
#endif
#ifdef __BFLT16_MANT_DIG__
  } else if constexpr (std::is_same_v<Plain, __bf16>) {
    return Scalar::BFloat16;
#endif
  } else if constexpr (std::is_integral_v<Plain>) {
    constexpr bool kSigned = std::is_signed_v<Plain>;
    switch (sizeof(Plain)) {
      case 1: return kSigned ? Scalar::Int8 : Scalar::UInt8;
      case 2: return kSigned ? Scalar::Int16 : Scalar::UInt16;
      case 4: return kSigned ? Scalar::Int32 : Scalar::UInt32;
      case 8: return kSigned ? Scalar::Int64 : Scalar::UInt64;
      default: return Scalar::None;
    }
  } else {
    return Scalar::None;
  }
}

/// As much of a type as a launch can check at run time.
struct ElementType {
  Scalar scalar = Scalar::None;
  std::uint32_t size = 0;

  template <class T>
  static constexpr ElementType of() {
    return {scalar_of<T>(), sizeof(T)};
  }

  bool operator==(const ElementType&) const = default;
};

namespace detail {

/// With `const` if the range does not let its elements change.
template <class Range>
using HostElement = std::remove_reference_t<std::ranges::range_reference_t<Range&>>;

/// A count or position that may be passed as any integer type. Whoever takes one refuses a negative value.
struct Integer {
  template <class T>
    requires(std::integral<T> && !std::same_as<T, bool>) || (std::is_enum_v<T> && std::is_convertible_v<T, Index>)
  constexpr Integer(T number) : value(static_cast<Index>(number)) {}

  Index value;
};

}  // namespace detail

/// Contiguous elements in the application's own memory: a vector, an array, a span.
template <class Range>
concept HostRange =
    std::ranges::contiguous_range<Range&> && std::ranges::sized_range<Range&> && Element<detail::HostElement<Range>>;

/// A `HostRange` of `T` or of `const T`.
template <class Range, class T>
concept HostRangeOf = HostRange<Range> && std::same_as<const detail::HostElement<Range>, const T>;

namespace detail {

template <HostRange Range>
std::span<HostElement<Range>> host_span(Range& range) {
  return {std::ranges::data(range), static_cast<std::size_t>(std::ranges::size(range))};
}

}  // namespace detail
}  // namespace dc
