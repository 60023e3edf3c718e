/// Spans of two and three dimensions. Indices and sizes go from the outermost axis in, as for a C array: `(z, y, x)`.
/// Elements are adjacent along x, and strides count elements.
#pragma once

#include <dotcompute/kernel/span.hpp>
#include <dotcompute/kernel/vector.hpp>

namespace dc {
namespace detail {

constexpr Index clamp_index(Index index, Index size) { return dc::clamp(index, Index{0}, size - 1); }

/// The elements on either side of a coordinate.
struct Neighbours {
  Index low;
  Index high;
};

/// Sets `weight` to that of `high`. Stays inside the axis for any coordinate; NaN counts as 0.
template <class Coordinate, class Weight>
Neighbours find_neighbours(Coordinate coordinate, Index size, Weight& weight) {
  using Exact = RealFor<Coordinate>;
  const auto given = static_cast<Exact>(coordinate);
  const Exact positive = given > 0 ? given : 0;
  const Exact bounded = positive < Exact{0x1p62} ? positive : Exact{0x1p62};
  const auto index = static_cast<Index>(bounded);
  weight = index < size - 1 ? static_cast<Weight>(bounded - dc::floor(bounded)) : 0;
  return {clamp_index(index, size), clamp_index(index + 1, size)};
}

/// The type that elements are blended in: `float` if that holds them exactly, else `double`.
template <class Item>
struct Blend {
  static_assert(Arithmetic<Item>, "only numbers and vectors of numbers can be interpolated");
  using Weight = typename Choose<__is_same(Item, float) || sizeof(Item) <= 2, float, double>::Chosen;

  static Weight widen(Item value) { return static_cast<Weight>(value); }

  /// Never fused, so that every device rounds alike. An element that has no weight has no effect, even if it is NaN.
  static Weight between(Weight low, Weight high, Weight weight) {
#ifdef __clang__
#pragma clang fp contract(off)
#endif
    const Weight step = weight * (high - low);
    return weight == 0 ? low : low + step;
  }
};

template <class Item, int Count>
struct Blend<Vector<Item, Count>> {
  using Weight = typename Blend<Item>::Weight;
  using Wide = Vector<Weight, Count>;

  static Wide widen(Vector<Item, Count> value) { return dc::convert<Weight>(value); }
  static Wide between(Wide low, Wide high, Weight weight) {
    return make_vector<Weight, Count>([&](int i) { return Blend<Item>::between(low[i], high[i], weight); });
  }
};

template <class Item>
struct Blend<const Item> : Blend<Item> {};

}  // namespace detail

/// Rows of elements. As a parameter it takes `buffer.view(height, width)`, and declares access as a `Span` does.
template <class Item>
class Span2D {
 public:
  using element_type = Item;

  constexpr Span2D() = default;
  constexpr Span2D(Item* data, Index height, Index width) : Span2D(data, height, width, width) {}
  constexpr Span2D(Item* data, Index height, Index width, Index row_stride)
      : data_(data), height_(height), width_(width), row_stride_(row_stride) {}

  template <class Other>
    requires(__is_same(const Other, Item) && !__is_same(Other, Item))
  constexpr Span2D(Span2D<Other> other) : Span2D(other.data(), other.height(), other.width(), other.row_stride()) {}

  constexpr Item& operator()(Index y, Index x) const { return *detail::expect_within(row(y).data() + x, x, width_, 1); }
  constexpr Span<Item> row(Index y) const {
    return {detail::expect_within(data_ + y * row_stride_, y, height_, 2), width_};
  }

  constexpr Index width() const { return width_; }
  constexpr Index height() const { return height_; }
  constexpr Index row_stride() const { return row_stride_; }
  constexpr bool empty() const { return width_ == 0 || height_ == 0; }
  constexpr Item* data() const { return data_; }
  constexpr bool contains(Index y, Index x) const { return y >= 0 && y < height_ && x >= 0 && x < width_; }

  /// The rectangle whose first element is `(y, x)`.
  constexpr Span2D slice(Index y, Index x, Index height, Index width) const {
    return {data_ + y * row_stride_ + x, height, width, row_stride_};
  }

  /// The nearest element. The span must not be empty, here and for `bilinear`.
  constexpr const Item& clamped(Index y, Index x) const {
    return (*this)(detail::clamp_index(y, height_), detail::clamp_index(x, width_));
  }

  /// Blends the four elements around a point, along x and then y. Elements lie at whole coordinates, and the edges
  /// extend for ever. Gives `float`s, or `double`s for `double` and for integers of 32 bits or more.
  template <detail::Arithmetic Down, detail::Arithmetic Across>
  auto bilinear(Down y, Across x) const {
    using Blend = detail::Blend<Item>;
    typename Blend::Weight down;
    typename Blend::Weight across;
    const detail::Neighbours rows = detail::find_neighbours(y, height_, down);
    const detail::Neighbours columns = detail::find_neighbours(x, width_, across);
    const auto along = [&](Index at) {
      return Blend::between(Blend::widen((*this)(at, columns.low)), Blend::widen((*this)(at, columns.high)), across);
    };
    return Blend::between(along(rows.low), along(rows.high), down);
  }

 private:
  Item* data_ = nullptr;
  Index height_ = 0;
  Index width_ = 0;
  Index row_stride_ = 0;
};

/// Planes of rows. As a parameter it takes `buffer.view(depth, height, width)`. The members are like `Span2D`'s.
template <class Item>
class Span3D {
 public:
  using element_type = Item;

  constexpr Span3D() = default;
  constexpr Span3D(Item* data, Index depth, Index height, Index width)
      : Span3D(data, depth, height, width, height * width, width) {}
  constexpr Span3D(Item* data, Index depth, Index height, Index width, Index plane_stride, Index row_stride)
      : data_(data),
        depth_(depth),
        height_(height),
        width_(width),
        plane_stride_(plane_stride),
        row_stride_(row_stride) {}

  template <class Other>
    requires(__is_same(const Other, Item) && !__is_same(Other, Item))
  constexpr Span3D(Span3D<Other> other)
      : Span3D(other.data(), other.depth(), other.height(), other.width(), other.plane_stride(), other.row_stride()) {}

  constexpr Item& operator()(Index z, Index y, Index x) const { return plane(z)(y, x); }
  constexpr Span<Item> row(Index z, Index y) const { return plane(z).row(y); }
  constexpr Span2D<Item> plane(Index z) const {
    return {detail::expect_within(data_ + z * plane_stride_, z, depth_, 3), height_, width_, row_stride_};
  }

  constexpr Index width() const { return width_; }
  constexpr Index height() const { return height_; }
  constexpr Index depth() const { return depth_; }
  constexpr Index row_stride() const { return row_stride_; }
  constexpr Index plane_stride() const { return plane_stride_; }
  constexpr bool empty() const { return width_ == 0 || height_ == 0 || depth_ == 0; }
  constexpr Item* data() const { return data_; }
  constexpr bool contains(Index z, Index y, Index x) const {
    return z >= 0 && z < depth_ && y >= 0 && y < height_ && x >= 0 && x < width_;
  }

  constexpr Span3D slice(Index z, Index y, Index x, Index depth, Index height, Index width) const {
    return {data_ + z * plane_stride_ + y * row_stride_ + x, depth, height, width, plane_stride_, row_stride_};
  }

  constexpr const Item& clamped(Index z, Index y, Index x) const {
    return plane(detail::clamp_index(z, depth_)).clamped(y, x);
  }

  /// Blends the bilinear reads of the two planes around a point.
  template <detail::Arithmetic Inward, detail::Arithmetic Down, detail::Arithmetic Across>
  auto trilinear(Inward z, Down y, Across x) const {
    using Blend = detail::Blend<Item>;
    typename Blend::Weight inward;
    const detail::Neighbours planes = detail::find_neighbours(z, depth_, inward);
    return Blend::between(plane(planes.low).bilinear(y, x), plane(planes.high).bilinear(y, x), inward);
  }

 private:
  Item* data_ = nullptr;
  Index depth_ = 0;
  Index height_ = 0;
  Index width_ = 0;
  Index plane_stride_ = 0;
  Index row_stride_ = 0;
};

}  // namespace dc
