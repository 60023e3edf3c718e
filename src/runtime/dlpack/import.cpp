#include <dotcompute/error.hpp>

#include <algorithm>
#include <span>

#include "runtime/devices/device_state.hpp"
#include "runtime/dlpack/claim.hpp"
#include "runtime/dlpack/tensor.hpp"
#include "runtime/internals.hpp"
#include "runtime/launch/recorder_state.hpp"
#include "runtime/memory/storage.hpp"
#include "runtime/text.hpp"

namespace dc::detail {
namespace {

template <class... Parts>
[[noreturn]] void refuse_tensor(const Parts&... parts) {
  throw ArgumentError{text("from_dlpack: ", parts...)};
}

const dlpack::Tensor& tensor_in(void* managed, TensorKind kind) {
  if (managed == nullptr) refuse_tensor("the tensor is null");
  if (!kind.is_versioned) return static_cast<dlpack::Unversioned*>(managed)->tensor;
  const auto& versioned = *static_cast<dlpack::Versioned*>(managed);
  if (versioned.major != 1) refuse_tensor("the tensor is of DLPack ", versioned.major, ", but only version 1 is known");
  if ((versioned.flags & dlpack::kReadOnly) != 0 && !kind.is_const) {
    refuse_tensor("the tensor is read-only; ask for const elements");
  }
  return versioned.tensor;
}

std::string in_brackets(std::span<const Index> values) { return text("(", values.empty() ? "" : listed(values), ")"); }

Shape shape_of(const dlpack::Tensor& tensor, std::uint32_t rank) {
  if (tensor.rank < 0 || (tensor.rank > 0 && tensor.sizes == nullptr)) refuse_tensor("the tensor has no shape");
  const std::span<const Index> sizes{tensor.sizes, static_cast<std::size_t>(tensor.rank)};
  const std::string subject = text("the tensor has the shape ", in_brackets(sizes));
  if (std::ranges::any_of(sizes, [](Index size) { return size < 0; })) refuse_tensor(subject, ", with a negative size");
  if (rank != 1 && sizes.size() != rank) refuse_tensor(subject, ", but a View", rank, "D needs ", rank, " axes");

  // A stride means nothing where there is no second element.
  const bool is_empty = std::ranges::count(sizes, 0) != 0;
  std::vector<Index> strides(sizes.size());
  Index extent = is_empty ? 0 : 1;
  for (std::size_t axis = sizes.size(); axis-- > 0;) {
    const bool is_given = tensor.strides != nullptr && sizes[axis] > 1 && !is_empty;
    const Index stride = strides[axis] = is_given ? tensor.strides[axis] : extent;
    const bool may_have_gaps = rank != 1 && axis + 1 < sizes.size();
    if (may_have_gaps ? stride < extent : stride != extent) {
      refuse_tensor(subject, " and the strides ", in_brackets({tensor.strides, sizes.size()}), ", but ",
                    rank == 1 ? "a buffer needs its elements in order and without gaps"
                              : "a view needs its rows in order, and each without gaps",
                    "; make it contiguous first");
    }
    Index further = 0;
    if (__builtin_mul_overflow(sizes[axis] - 1, stride, &further) || __builtin_add_overflow(extent, further, &extent)) {
      refuse_tensor(subject, ", and spans more than 2^63 - 1 elements");
    }
  }
  if (rank == 1) return {1, {extent, 1, 1}};
  if (rank == 2) return {2, {sizes[1], sizes[0], 1}, strides[0], 0};
  return {3, {sizes[2], sizes[1], sizes[0]}, strides[1], strides[0]};
}

/// The host's memory or the device's, under one name each. Throws for any other.
dlpack::Place memory_of(dlpack::Place place, DeviceState& device) {
  if (place.type == dlpack::kHost || place.type == dlpack::kCudaHost) return {dlpack::kHost, 0};
  const std::optional<dlpack::Place> own = dlpack::place_of(device);
  // Managed memory is that of every GPU, and has the index 0.
  if (own && (place == *own || (place.type == dlpack::kCudaManaged && own->type == dlpack::kCuda))) return *own;
  refuse_tensor("the tensor is on ",
                place.type == dlpack::kCuda ? text("cuda:", place.index)
                                            : text("device ", place.index, " of DLPack's type ", place.type),
                ", but the queue is of ", device.info.id, "; pass a queue of the tensor's device");
}

/// Null for a tensor without a deleter, which owns nothing.
template <class Managed>
std::shared_ptr<void> owner_of(void* given) {
  auto* managed = static_cast<Managed*>(given);
  if (managed->deleter == nullptr) return nullptr;
  return std::shared_ptr<Managed>{managed, [](Managed* last) { last->deleter(last); }};
}

}  // namespace

Region import_tensor(const Queue& queue, void* tensor, TensorKind kind, Shape& shape) {
  DeviceState& device = *Internals::state(queue).device();
  const dlpack::Tensor& given = tensor_in(tensor, kind);
  const dlpack::Type type = dlpack::type_of(kind);
  if (given.type != type) {
    refuse_tensor("the tensor holds ", name_of(given.type), ", but ", name_of(type), " is asked for");
  }
  shape = shape_of(given, shape.rank);
  const std::size_t bytes = byte_count("from_dlpack", shape.extent(), type.bits / 8);
  const dlpack::Place place = memory_of(given.place, device);
  const bool is_on_host = place.type == dlpack::kHost;

  std::shared_ptr<dlpack::Claim> claim;
  Region region;
  if (bytes != 0) {
    if (given.data == nullptr) refuse_tensor("the tensor's data is null");
    const std::byte* first = static_cast<const std::byte*>(given.data) + given.byte_offset;
    if (reinterpret_cast<std::uintptr_t>(first) % size_of(kind.scalar) != 0) {
      refuse_tensor("the tensor's data is not aligned to ", size_of(kind.scalar), " bytes; copy it first");
    }
    if (!is_on_host) dlpack::wait_for_others(device);
    region = is_on_host ? borrowed_region({first, bytes}) : queue.wrap(first, bytes).region();
    claim = std::make_shared<dlpack::Claim>(region, place, std::span{first, bytes}, !kind.is_const);
  }
  std::shared_ptr<void> owner =
      kind.is_versioned ? owner_of<dlpack::Versioned>(tensor) : owner_of<dlpack::Unversioned>(tensor);
  if (claim) {
    claim->keep(std::move(owner));
    region.storage->keep(std::move(claim));
  }
  return region;
}

}  // namespace dc::detail
