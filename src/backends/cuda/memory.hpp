#pragma once

#include <dotcompute/plugin.h>

#include <cstdint>

#include "cuda/driver.hpp"

struct dc_allocation {
  enum class Kind : std::uint8_t { Owned, Pinned, Wrapped, Mapped };

  Kind kind;
  dc::cuda::Address start = 0;
  void* host = nullptr;  ///< Of mapped memory.
};

namespace dc::cuda {

class Device;

inline Address address(const dc_binding& binding) {
  return binding.allocation != nullptr ? binding.allocation->start + binding.offset : 0;
}

dc_allocation* allocate(const Device& device, std::uint64_t bytes);
dc_allocation* allocate_unified(const Device& device, std::uint64_t bytes);
dc_allocation* allocate_mapped(const Device& device, std::uint64_t bytes);
dc_allocation* pin(const Device& device, void* host, std::uint64_t bytes);
/// Throws unless the range is within one allocation that is this GPU's, or managed.
dc_allocation* wrap(const Device& device, void* pointer, std::uint64_t bytes);
/// Of any of those.
void release(Device& device, dc_allocation* allocation) noexcept;

/// Whether the GPU can copy from an address by itself.
bool is_pinned(const Device& device, const void* host) noexcept;

}  // namespace dc::cuda
