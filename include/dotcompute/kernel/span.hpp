#pragma once

#include <dotcompute/kernel/context.hpp>

namespace dc {

/// A kernel's view of a buffer. As a parameter, `Span<const T>` declares a read and `Span<T>` a read and a write;
/// transfers and ordering follow from that. Two spans may overlap. Indices are not checked.
template <class T>
class Span {
 public:
  using element_type = T;

  constexpr Span() = default;
  constexpr Span(T* data, Index size) : data_(data), size_(size) {}

  /// `Span<T>` converts to `Span<const T>`.
  template <class U>
    requires(__is_same(const U, T) && !__is_same(U, T))
  constexpr Span(Span<U> other) : data_(other.data()), size_(other.size()) {}

  constexpr T& operator[](Index index) const { return data_[index]; }
  constexpr Index size() const { return size_; }
  constexpr bool empty() const { return size_ == 0; }
  constexpr T* data() const { return data_; }
  constexpr T* begin() const { return data_; }
  constexpr T* end() const { return data_ + size_; }

  /// `count` elements from `first` on.
  constexpr Span slice(Index first, Index count) const { return {data_ + first, count}; }

 private:
  T* data_ = nullptr;
  Index size_ = 0;
};

/// A span whose every element the launch promises to write, so that its old contents need not reach the device.
/// An element that is not written holds an unspecified value afterwards.
template <class T>
class Out : public Span<T> {
 public:
  using Span<T>::Span;
};

}  // namespace dc
