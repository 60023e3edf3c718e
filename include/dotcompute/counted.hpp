#pragma once

#include <dotcompute/buffer.hpp>
#include <dotcompute/error.hpp>

#include <algorithm>
#include <string>
#include <vector>

namespace dc {

/// The first elements of a buffer, as many as a count says that may still be on its way. Algorithms and queries take
/// one wherever they read a buffer, and do not wait for the count. One that is out of range is clamped.
template <Element T>
class Counted {
 public:
  using value_type = std::remove_const_t<T>;

  /// The count is the first element of `count`.
  Counted(View<T> elements, const View<const Index>& count) : elements_(std::move(elements)) {
    if (count.empty()) throw ArgumentError{"Counted: the buffer for the count is empty; it needs one element"};
    count_ = count.slice(0, 1);
  }

  /// All that there is room for.
  const View<T>& elements() const { return elements_; }
  const View<const Index>& count() const { return count_; }

  /// These two wait.
  std::size_t size() const { return std::clamp<Index>(count_.get(0), 0, static_cast<Index>(elements_.size())); }
  std::vector<value_type> to_vector() const { return elements_.slice(0, size()).to_vector(); }

 private:
  View<T> elements_;
  View<const Index> count_;
};

template <BufferRange B, class Count>
Counted(B&&, Count&&) -> Counted<detail::BufferElement<B>>;

namespace detail {

/// The elements that an algorithm works on. Without a count, that is all of them.
struct Input {
  Region elements;
  Region count;
  ElementType type;
};

template <class Given>
struct InputTraits {};
template <BufferRange B>
struct InputTraits<B> : std::type_identity<BufferElement<B>> {};
template <class T>
struct InputTraits<Counted<T>> : std::type_identity<T> {};
template <class T>
struct InputTraits<const Counted<T>> : std::type_identity<T> {};

/// With `const` if it is read-only.
template <class Given>
using InputElement = typename InputTraits<std::remove_reference_t<Given>>::type;
template <class Given>
using InputValue = std::remove_const_t<InputElement<Given>>;

template <class Given>
Input input_of(const Given& given) {
  constexpr ElementType kType = ElementType::of<InputValue<Given>>();
  if constexpr (BufferRange<Given>) {
    return {given.region(), {}, kType};
  } else {
    return {given.elements().region(), given.count().region(), kType};
  }
}

}  // namespace detail

/// A `Buffer`, a `View` or a `Counted`.
template <class Given>
concept Sequence = requires { typename detail::InputElement<Given>; };

}  // namespace dc
