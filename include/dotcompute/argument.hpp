#pragma once

#include <dotcompute/buffer.hpp>
#include <dotcompute/element.hpp>
#include <dotcompute/kernel/span.hpp>

#include <cstddef>
#include <cstring>
#include <span>
#include <type_traits>

namespace dc {
namespace detail {

template <class T>
concept Number = scalar_of<T>() != Scalar::None;

/// What an `Argument` is made of.
struct ArgumentData {
  enum class Kind : std::uint8_t { Value, Buffer, Host };

  Kind kind = Kind::Value;
  bool writable = false;
  bool is_raw = false;  ///< A value that is checked by its size alone.
  ElementType type;     ///< Of the value, or of the elements.
  Region buffer;
  std::span<const std::byte> host;
  /// A struct or a raw value. Also set for a host range such as `std::array`, which a kernel may take by value.
  std::span<const std::byte> object;
  std::uint64_t number = 0;  ///< Starts with the bytes of a scalar value.
};

}  // namespace detail

/// One argument of a launch whose types are known only at run time. It holds a number or a buffer itself, and borrows
/// a struct or a host range.
class Argument {
 public:
  template <detail::Number T>
  Argument(T number) {
    data_.type = ElementType::of<T>();
    std::memcpy(&data_.number, &number, sizeof(T));
  }

  template <BufferRange B>
  Argument(B&& buffer) {  // NOLINT(bugprone-forwarding-reference-overload): an Argument is no BufferRange.
    data_.kind = Kind::Buffer;
    data_.writable = !std::is_const_v<detail::BufferElement<B>>;
    data_.type = ElementType::of<detail::BufferElement<B>>();
    data_.buffer = buffer.region();
  }

  template <HostRange Range>
  Argument(Range& range) {
    data_.kind = Kind::Host;
    data_.writable = !std::is_const_v<detail::HostElement<Range>>;
    data_.type = ElementType::of<detail::HostElement<Range>>();
    data_.host = std::as_bytes(detail::host_span(range));
    if constexpr (Element<Range>) {
      if (static_cast<const void*>(&range) == data_.host.data()) data_.object = std::as_bytes(std::span{&range, 1});
    }
  }
  template <Element T>
  Argument(std::span<T>&& range) : Argument(range) {}

  template <Element T>
    requires(!detail::Number<T> && !HostRange<T>)
  Argument(T& object) {
    data_.type = ElementType::of<T>();
    data_.object = std::as_bytes(std::span{&object, 1});
  }

  /// A value of any type, given as its bytes, which are borrowed. Only its size is checked.
  static Argument bytes(std::span<const std::byte> value) {
    Argument argument;
    argument.data_.is_raw = true;
    argument.data_.object = value;
    return argument;
  }

  /// The same buffer or host range, declared to hold elements of another type:
  /// `Argument{bytes}.holding({Scalar::Float32, 4})`.
  [[nodiscard]] Argument holding(ElementType type) const {
    Argument argument = *this;
    if (data_.kind != Kind::Value) argument.data_.type = type;
    return argument;
  }

  /// For the library's own use.
  const detail::ArgumentData& data() const { return data_; }

 private:
  using Kind = detail::ArgumentData::Kind;

  Argument() = default;

  detail::ArgumentData data_;
};

namespace detail {

template <class Parameter>
struct SpanTraits {};
template <class T>
struct SpanTraits<Span<T>> : std::type_identity<T> {};
template <class T>
struct SpanTraits<Out<T>> : std::type_identity<T> {};

template <class Parameter, class Held>
constexpr void check_elements() {
  using Needed = typename SpanTraits<Parameter>::type;
  static_assert(std::is_same_v<const Needed, const Held>,
                "launch: the elements of this argument are not of the type that the kernel's span holds");
  static_assert(std::is_const_v<Needed> || !std::is_const_v<Held>,
                "launch: the kernel writes to this argument, but the argument is const");
}

template <class Given>
Argument untyped_argument(Given& given) {
  static_assert(std::is_constructible_v<Argument, Given&>,
                "launch: an argument must be a buffer, a view, a contiguous host range, a number or a trivially "
                "copyable struct; a pointer cannot cross to a device");
  return given;
}

/// Refuses at compile time what cannot be passed for `Parameter`. Numbers are converted, and their ranges checked, by
/// the launch.
template <class Parameter, class Given>
Argument typed_argument(Given& given) {
  if constexpr (requires { typename SpanTraits<Parameter>::type; }) {
    if constexpr (BufferRange<Given>) {
      check_elements<Parameter, BufferElement<Given>>();
    } else if constexpr (HostRange<Given>) {
      check_elements<Parameter, HostElement<Given>>();
    } else {
      static_assert(BufferRange<Given>,
                    "launch: the kernel takes a span here; pass a buffer, a view or a contiguous host range");
    }
    return given;
  } else if constexpr (Number<Parameter> && std::is_arithmetic_v<Parameter>) {
    constexpr bool kIsHalf = scalar_of<Given>() == Scalar::Float16 || scalar_of<Given>() == Scalar::BFloat16;
    static_assert(Number<Given> && std::is_convertible_v<Given, Parameter>, "launch: the kernel takes a number here");
    static_assert(!kIsHalf || std::is_same_v<const Given, const Parameter>,
                  "launch: a 16-bit floating-point argument is not converted; cast it");
    static_assert(std::is_floating_point_v<Parameter> || !std::is_floating_point_v<Given>,
                  "launch: the kernel takes an integer here, and a floating-point argument would lose its fraction");
    static_assert(std::is_same_v<Parameter, bool> == std::is_same_v<const Given, const bool>,
                  "launch: a bool and a number do not convert to each other");
    return given;
  } else {
    static_assert(
        std::is_same_v<const Parameter, const Given>,
        "launch: this argument is not of the struct or enumeration type, or the 16-bit float, that the kernel takes");
    return Argument::bytes(std::as_bytes(std::span{&given, 1}));
  }
}

}  // namespace detail
}  // namespace dc
