#include <dotcompute/error.hpp>
#include <dotcompute/runtime.hpp>

#include <cstring>

#include "runtime/internals.hpp"
#include "runtime/module_state.hpp"
#include "runtime/registry.hpp"
#include "runtime/runtime_state.hpp"
#include "runtime/storage.hpp"

namespace dc {
namespace {

using detail::Internals;
using detail::text;

}  // namespace

Runtime::Runtime(Options options) : state_(std::make_shared<detail::RuntimeState>(std::move(options))) {}

const Options& Runtime::options() const { return state_->services->options; }

Device Runtime::device(std::string_view spec) const { return Internals::make<Device>(state_->device(spec)); }

std::vector<Device> Runtime::devices() const {
  std::vector<Device> all;
  for (auto& state : state_->devices()) all.push_back(Internals::make<Device>(std::move(state)));
  return all;
}

std::vector<BackendInfo> Runtime::backends() const { return state_->backends(); }

detail::Region Runtime::allocate(Index count, std::size_t element_size, bool zeroed) const {
  state_->services->fork_guard.check();
  if (count < 0) throw ArgumentError{text("buffer: the count is ", count, ", but it cannot be negative")};
  Index bytes = 0;
  if (__builtin_mul_overflow(count, element_size, &bytes)) {
    throw ArgumentError{text("buffer: ", count, " elements of ", element_size, " bytes are more than 2^63 - 1 bytes")};
  }
  return {std::make_shared<detail::Storage>(bytes, zeroed), 0, static_cast<std::size_t>(bytes)};
}

detail::Region Runtime::duplicate(std::span<const std::byte> bytes) const {
  detail::Region region = allocate(static_cast<Index>(bytes.size()), 1, false);
  if (!bytes.empty()) {
    std::memcpy(region.open(true), bytes.data(), bytes.size());
    region.close(true);
  }
  return region;
}

std::vector<Kernel> Runtime::kernels() const { return detail::linked_kernels(*state_->services); }

Kernel Runtime::find(const detail::KernelChoice& choice) const {
  return detail::find_kernel(*state_->services, choice);
}

}  // namespace dc
