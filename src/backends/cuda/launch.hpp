#pragma once

#include <dotcompute/plugin.h>

#include <array>
#include <cstdint>

#include "cuda/driver.hpp"

namespace dc::cuda {

/// An allocation is its own device address.
inline Address address(const dc_binding& binding) {
  return reinterpret_cast<Address>(binding.allocation) + binding.offset;
}

/// Lets the kernel have the launch's shared memory, of a device that has `max_shared_bytes`. The context must be
/// current.
void allow_shared_memory(const dc_launch& launch, std::uint64_t max_shared_bytes);

/// Enqueues a grid of any size, in as few pieces as the device's limits allow. The context must be current.
void launch_in_pieces(const std::array<std::int64_t, 3>& max_blocks, Stream stream, Address fault,
                      const dc_launch& launch);

}  // namespace dc::cuda
