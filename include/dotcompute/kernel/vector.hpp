/// Vectors of two to four numbers, with arithmetic by component.
#pragma once

#include <dotcompute/kernel/math.hpp>

namespace dc {

/// An aggregate of `x`, `y` and, if it has them, `z` and `w`. Two and four components are aligned to their whole size,
/// up to 16 bytes, so that a GPU moves them in one access; three are packed.
template <detail::Arithmetic Item, int Count>
struct Vector;

template <detail::Arithmetic Item>
struct alignas(2 * sizeof(Item)) Vector<Item, 2> {
  Item x, y;

  constexpr Item& operator[](int i) { return i == 0 ? x : y; }
  constexpr Item operator[](int i) const { return i == 0 ? x : y; }
  constexpr bool operator==(const Vector&) const = default;
};

template <detail::Arithmetic Item>
struct Vector<Item, 3> {
  Item x, y, z;

  constexpr Item& operator[](int i) { return i == 0 ? x : i == 1 ? y : z; }
  constexpr Item operator[](int i) const { return i == 0 ? x : i == 1 ? y : z; }
  constexpr bool operator==(const Vector&) const = default;
};

template <detail::Arithmetic Item>
struct alignas(sizeof(Item) < 4 ? 4 * sizeof(Item) : 16) Vector<Item, 4> {
  Item x, y, z, w;

  constexpr Item& operator[](int i) { return i == 0 ? x : i == 1 ? y : i == 2 ? z : w; }
  constexpr Item operator[](int i) const { return i == 0 ? x : i == 1 ? y : i == 2 ? z : w; }
  constexpr bool operator==(const Vector&) const = default;
};

#define DC_VECTORS(name, ...)             \
  using name##2 = Vector<__VA_ARGS__, 2>; \
  using name##3 = Vector<__VA_ARGS__, 3>; \
  using name##4 = Vector<__VA_ARGS__, 4>;
DC_VECTORS(char, signed char)
DC_VECTORS(uchar, unsigned char)
DC_VECTORS(short, short)
DC_VECTORS(ushort, unsigned short)
DC_VECTORS(int, int)
DC_VECTORS(uint, unsigned)
DC_VECTORS(long, __INT64_TYPE__)
DC_VECTORS(ulong, __UINT64_TYPE__)
DC_VECTORS(half, half)
DC_VECTORS(float, float)
DC_VECTORS(double, double)
#undef DC_VECTORS

namespace detail {

/// `component(i)` for each `i`, converted to `Item`.
template <class Item, int Count, class Component>
constexpr Vector<Item, Count> make_vector(Component component) {
  const auto at = [&](int i) { return static_cast<Item>(component(i)); };
  if constexpr (Count == 2) {
    return {at(0), at(1)};
  } else if constexpr (Count == 3) {
    return {at(0), at(1), at(2)};
  } else {
    return {at(0), at(1), at(2), at(3)};
  }
}

/// What may stand beside a vector of `Item`: a vector like it, or a number. An integer vector takes only integers.
template <class Other, class Item, int Count>
concept OperandFor = __is_same(Other, Vector<Item, Count>) || Whole<Other> || (Arithmetic<Other> && !Whole<Item>);

template <class Item, class Other>
constexpr Item component_of(const Other& operand, int i) {
  if constexpr (Arithmetic<Other>) {
    return static_cast<Item>(operand);
  } else {
    return operand[i];
  }
}

}  // namespace detail

/// `function(component)` for each component: `dc::map(v, [](float x) { return dc::exp(x); })`.
template <class Item, int Count, class Function>
constexpr auto map(Vector<Item, Count> v, Function function) {
  return detail::make_vector<decltype(function(v.x)), Count>([&](int i) { return function(v[i]); });
}

/// `static_cast` for each component.
template <class To, class Item, int Count>
constexpr Vector<To, Count> convert(Vector<Item, Count> v) {
  return detail::make_vector<To, Count>([&](int i) { return v[i]; });
}

// A number stands for a vector of it. The result has the vector's type, so small integers wrap.
// NOLINTBEGIN(*-macro-parentheses): `symbol` is a token.
#define DC_OPERATOR(symbol)                                                                                       \
  template <class Item, int Count, detail::OperandFor<Item, Count> Other>                                         \
  constexpr Vector<Item, Count> operator symbol(Vector<Item, Count> a, Other b) {                                 \
    return detail::make_vector<Item, Count>([&](int i) { return a[i] symbol detail::component_of<Item>(b, i); }); \
  }                                                                                                               \
  template <detail::Arithmetic Other, class Item, int Count>                                                      \
    requires detail::OperandFor<Other, Item, Count>                                                               \
  constexpr Vector<Item, Count> operator symbol(Other a, Vector<Item, Count> b) {                                 \
    return detail::make_vector<Item, Count>([&](int i) { return static_cast<Item>(a) symbol b[i]; });             \
  }                                                                                                               \
  template <class Item, int Count, detail::OperandFor<Item, Count> Other>                                         \
  constexpr Vector<Item, Count>& operator symbol##=(Vector<Item, Count>& a, Other b) {                            \
    return a = a symbol b;                                                                                        \
  }
DC_OPERATOR(+)
DC_OPERATOR(-)
DC_OPERATOR(*)
DC_OPERATOR(/)
DC_OPERATOR(%)
DC_OPERATOR(&)
DC_OPERATOR(|)
DC_OPERATOR(^)
DC_OPERATOR(<<)
DC_OPERATOR(>>)
#undef DC_OPERATOR
// NOLINTEND(*-macro-parentheses)

template <class Item, int Count>
constexpr Vector<Item, Count> operator-(Vector<Item, Count> v) {
  return detail::make_vector<Item, Count>([&](int i) { return -v[i]; });
}

template <class Item, int Count>
constexpr Vector<Item, Count> abs(Vector<Item, Count> v) {
  return dc::map(v, [](Item each) { return dc::abs(each); });
}

template <class Item, int Count, detail::OperandFor<Item, Count> Other>
constexpr Vector<Item, Count> min(Vector<Item, Count> a, Other b) {
  return detail::make_vector<Item, Count>([&](int i) { return dc::min(a[i], detail::component_of<Item>(b, i)); });
}

template <class Item, int Count, detail::OperandFor<Item, Count> Other>
constexpr Vector<Item, Count> max(Vector<Item, Count> a, Other b) {
  return detail::make_vector<Item, Count>([&](int i) { return dc::max(a[i], detail::component_of<Item>(b, i)); });
}

template <class Item, int Count, detail::OperandFor<Item, Count> Low, detail::OperandFor<Item, Count> High>
constexpr Vector<Item, Count> clamp(Vector<Item, Count> v, Low low, High high) {
  return dc::min(dc::max(v, low), high);
}

/// Small integers give an `int`, and 16-bit floats a `float`.
template <class Item, int Count>
constexpr auto dot(Vector<Item, Count> a, Vector<Item, Count> b) {
  auto sum = +a.x * +b.x;
  for (int i = 1; i < Count; ++i) sum += +a[i] * +b[i];
  return sum;
}

template <class Item>
constexpr Vector<Item, 3> cross(Vector<Item, 3> a, Vector<Item, 3> b) {
  return Vector<Item, 3>{a.y, a.z, a.x} * Vector<Item, 3>{b.z, b.x, b.y} -
         Vector<Item, 3>{a.z, a.x, a.y} * Vector<Item, 3>{b.y, b.z, b.x};
}

template <class Item, int Count>
auto length(Vector<Item, Count> v) {
  return dc::sqrt(dc::dot(v, v));
}

template <class Item, int Count>
  requires(!detail::Whole<Item>)
Vector<Item, Count> normalize(Vector<Item, Count> v) {
  const auto size = dc::length(v);
  return detail::make_vector<Item, Count>([&](int i) { return v[i] / size; });
}

}  // namespace dc
