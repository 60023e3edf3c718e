#include <dotcompute/error.hpp>

#include <algorithm>
#include <memory>

#include "runtime/devices/device_state.hpp"
#include "runtime/dlpack/tensor.hpp"
#include "runtime/internals.hpp"
#include "runtime/memory/storage.hpp"
#include "runtime/queues/queue_state.hpp"
#include "runtime/text.hpp"

namespace dc::detail {
namespace {

/// All that a tensor refers to. Its deleter deletes this.
struct ExportedTensor {
  ExportedTensor(const Queue& of, Region elements) : queue(of), region(std::move(elements)) {}
  ExportedTensor(const ExportedTensor&) = delete;
  ExportedTensor& operator=(const ExportedTensor&) = delete;
  ~ExportedTensor() {
    if (!is_lent || state().driver().fork_guard.inherited()) return;
    try {
      // The memory may go to another buffer at once.
      if (is_on_device) dlpack::wait_for_others(*state().device());
    } catch (const Error&) {  // NOLINT(bugprone-empty-catch): the device's health has it, and its work has ended.
    }
    region.storage->take_back(this);
  }

  QueueState& state() const { return static_cast<QueueState&>(Internals::state(queue)); }

  const Queue queue;
  const Region region;
  bool is_on_device = false;
  bool is_lent = false;
  std::vector<Index> sizes;
  std::vector<Index> strides;
  dlpack::Versioned versioned{};
  dlpack::Unversioned unversioned{};
};

template <class Managed>
void delete_exported(Managed* managed) {
  delete static_cast<ExportedTensor*>(managed->context);
}

std::vector<Index> dense_strides(const std::vector<Index>& sizes, const Region& region, std::size_t element_size) {
  std::vector<Index> strides(sizes.size());
  Index count = 1;
  bool is_countable = true;
  for (std::size_t axis = sizes.size(); axis-- > 0;) {
    strides[axis] = std::max<Index>(count, 1);
    is_countable = is_countable && sizes[axis] >= 0 && !__builtin_mul_overflow(count, sizes[axis], &count);
  }
  if (!is_countable || count != static_cast<Index>(region.size / element_size)) {
    throw ArgumentError{text("to_dlpack: the shape (", sizes.empty() ? "" : listed(sizes), ") does not fit ",
                             label(region, "the buffer"), ", which has ",
                             counted(region.size / element_size, "element"))};
  }
  return strides;
}

}  // namespace

void* export_tensor(const Queue& queue, const Region& region, TensorKind kind, std::vector<Index> sizes,
                    std::vector<Index> strides) {
  const dlpack::Type type = dlpack::type_of(kind);
  auto exported = std::make_unique<ExportedTensor>(queue, region);
  QueueState& state = exported->state();
  state.driver().fork_guard.check();
  exported->strides = strides.empty() ? dense_strides(sizes, region, type.bits / 8) : std::move(strides);
  exported->sizes = std::move(sizes);
  const std::optional<dlpack::Place> place = dlpack::place_of(*state.device());
  exported->is_on_device = place.has_value();

  void* data = nullptr;
  if (region.size != 0) {
    data = region.storage->lend(place ? &state : nullptr, range_of(region), !kind.is_const, exported.get());
    exported->is_lent = true;
    if (place) queue.wait();
  }
  const dlpack::Tensor tensor{data,
                              place.value_or(dlpack::Place{dlpack::kHost, 0}),
                              static_cast<std::int32_t>(exported->sizes.size()),
                              type,
                              exported->sizes.data(),
                              exported->strides.data(),
                              0};
  ExportedTensor* owned = exported.release();
  owned->versioned = {1, 0, owned, delete_exported, kind.is_const ? dlpack::kReadOnly : 0, tensor};
  owned->unversioned = {tensor, owned, delete_exported};
  return kind.is_versioned ? static_cast<void*>(&owned->versioned) : &owned->unversioned;
}

}  // namespace dc::detail
