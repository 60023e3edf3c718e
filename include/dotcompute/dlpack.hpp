/// Tensors to and from NumPy, PyTorch and whatever else speaks DLPack, without a copy. This needs no <dlpack/dlpack.h>.
#pragma once

#include <dotcompute/buffer.hpp>
#include <dotcompute/detail/api.hpp>
#include <dotcompute/queue.hpp>

#include <algorithm>
#include <complex>
#include <concepts>
#include <initializer_list>
#include <span>
#include <type_traits>
#include <vector>

struct DLManagedTensor;
struct DLManagedTensorVersioned;

namespace dc {
namespace detail {

template <class Tensor>
concept ManagedTensor = std::same_as<Tensor, DLManagedTensorVersioned> || std::same_as<Tensor, DLManagedTensor>;

/// What the two sides must agree on.
struct TensorKind {
  Scalar scalar;
  bool is_complex;
  bool is_const;
  bool is_versioned;

  template <class T, class Tensor>
  static constexpr TensorKind of() {
    constexpr bool kFloats = std::is_same_v<const T, const std::complex<float>>;
    constexpr bool kDoubles = std::is_same_v<const T, const std::complex<double>>;
    constexpr Scalar kScalar = kFloats ? Scalar::Float32 : kDoubles ? Scalar::Float64 : scalar_of<T>();
    static_assert(kScalar != Scalar::None, "a DLPack tensor holds numbers, bools or std::complex numbers");
    return {kScalar, kFloats || kDoubles, std::is_const_v<T>, std::is_same_v<Tensor, DLManagedTensorVersioned>};
  }
};

/// Takes the rank from `shape`, and fills in the rest.
DC_API Region import_tensor(const Queue& queue, void* tensor, TensorKind kind, Shape& shape);
/// Without `strides` the elements are dense.
DC_API void* export_tensor(const Queue& queue, const Region& region, TensorKind kind, std::vector<Index> sizes,
                           std::vector<Index> strides);

template <class T, class Tensor>
Tensor* exported(const Queue& queue, const Region& region, std::vector<Index> sizes, std::vector<Index> strides) {
  constexpr TensorKind kKind = TensorKind::of<T, Tensor>();
  static_assert(kKind.is_versioned || !kKind.is_const, "to_dlpack: a DLManagedTensor cannot say that it is read-only");
  return static_cast<Tensor*>(export_tensor(queue, region, kKind, std::move(sizes), std::move(strides)));
}

}  // namespace detail

/// The tensor's memory, as from `Queue::wrap`: a `Buffer` of a dense tensor of any shape, or a `View` if `T` is const.
/// With a `Rank` of 2 or 3 it is a `View2D` or a `View3D`, whose rows may have gaps between them.
///
/// The tensor is in the host's memory or on the queue's device. Unless this throws, the result owns it, and dropping
/// the last handle waits for its work and calls the deleter. If the memory is that of an earlier import which has been
/// exported, the result shares that import's tensor, and this one is deleted at once.
template <Element T, int Rank = 1, detail::ManagedTensor Tensor>
  requires(Rank >= 1 && Rank <= 3)
auto from_dlpack(const Queue& queue, Tensor* tensor) {
  detail::Shape shape{Rank};
  const detail::Region region = detail::import_tensor(queue, tensor, detail::TensorKind::of<T, Tensor>(), shape);
  if constexpr (Rank != 1) {
    return ShapedView<T, Rank>{region, shape};
  } else {
    return std::conditional_t<std::is_const_v<T>, View<T>, Buffer<std::remove_const_t<T>>>{region};
  }
}

/// Waits for the elements, and gives them as a tensor on the queue's device, or in the host's memory if DLPack cannot
/// name that device. It is read-only if they are const, and has one axis unless `shape` gives others.
///
/// The caller owns it. Until its deleter is called the elements stay alive and where they are, and whatever would write
/// them in another memory is an `ArgumentError`.
template <detail::ManagedTensor Tensor = DLManagedTensorVersioned, BufferRange B>
[[nodiscard]] Tensor* to_dlpack(const Queue& queue, B&& buffer, std::span<const Index> shape) {
  return detail::exported<detail::BufferElement<B>, Tensor>(queue, buffer.region(), {shape.begin(), shape.end()}, {});
}
template <detail::ManagedTensor Tensor = DLManagedTensorVersioned, BufferRange B>
[[nodiscard]] Tensor* to_dlpack(const Queue& queue, B&& buffer, std::initializer_list<detail::Integer> shape) {
  std::vector<Index> sizes(shape.size());
  std::ranges::transform(shape, sizes.begin(), &detail::Integer::value);
  return to_dlpack<Tensor>(queue, buffer, sizes);
}
template <detail::ManagedTensor Tensor = DLManagedTensorVersioned, BufferRange B>
[[nodiscard]] Tensor* to_dlpack(const Queue& queue, B&& buffer) {
  return to_dlpack<Tensor>(queue, buffer, {buffer.size()});
}
template <detail::ManagedTensor Tensor = DLManagedTensorVersioned, Element T, int Rank>
[[nodiscard]] Tensor* to_dlpack(const Queue& queue, const ShapedView<T, Rank>& view) {
  if constexpr (Rank == 2) {
    return detail::exported<T, Tensor>(queue, view.region(), {view.height(), view.width()}, {view.row_stride(), 1});
  } else {
    return detail::exported<T, Tensor>(queue, view.region(), {view.depth(), view.height(), view.width()},
                                       {view.plane_stride(), view.row_stride(), 1});
  }
}

}  // namespace dc
