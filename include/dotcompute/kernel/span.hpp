#pragma once

#include <dotcompute/kernel/context.hpp>

namespace dc {
namespace detail {

#ifdef __DOTCOMPUTE__
void* bounds(const volatile void* item, Index index, Index size, int axis) noexcept __asm__("dc.bounds");
#endif

/// Returns `item`, and tells checked mode that an access through the result needs `index` to lie below `size`.
template <class Item>
constexpr Item* expect_within(Item* item, [[maybe_unused]] Index index, [[maybe_unused]] Index size,
                              [[maybe_unused]] int axis = 0) {
#ifdef __DOTCOMPUTE__
  if (!__builtin_is_constant_evaluated()) return static_cast<Item*>(bounds(item, index, size, axis));
#endif
  return item;
}

}  // namespace detail

/// A kernel's view of a buffer. As a parameter, `Span<const T>` declares a read and `Span<T>` a read and a write;
/// transfers and ordering follow from that. Two spans may overlap. Only checked mode checks indices.
template <class Item>
class Span {
 public:
  using element_type = Item;

  constexpr Span() = default;
  constexpr Span(Item* data, Index size) : data_(data), size_(size) {}

  /// `Span<T>` converts to `Span<const T>`.
  template <class Other>
    requires(__is_same(const Other, Item) && !__is_same(Other, Item))
  constexpr Span(Span<Other> other) : data_(other.data()), size_(other.size()) {}

  constexpr Item& operator[](Index index) const { return *detail::expect_within(data_ + index, index, size_); }
  constexpr Index size() const { return size_; }
  constexpr bool empty() const { return size_ == 0; }
  constexpr Item* data() const { return data_; }
  constexpr Item* begin() const { return data_; }
  constexpr Item* end() const { return data_ + size_; }

  /// `count` elements from `first` on.
  constexpr Span slice(Index first, Index count) const { return {data_ + first, count}; }

 private:
  Item* data_ = nullptr;
  Index size_ = 0;
};

/// A span whose every element the launch promises to write, so that its old contents need not reach the device.
/// An element that is not written holds an unspecified value afterwards.
template <class Item>
class Out : public Span<Item> {
 public:
  using Span<Item>::Span;
};

/// Memory that the items of a group share, of a size that the launch gives: `dc::shared<float>(256)`. It starts with
/// unspecified contents, and lasts as long as the group.
template <class Item>
class Shared : public Span<Item> {
 public:
  using Span<Item>::Span;
};

}  // namespace dc
