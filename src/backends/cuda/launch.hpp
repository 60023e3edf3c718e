#pragma once

#include <dotcompute/plugin.h>

#include "cuda/device.hpp"

namespace dc::cuda {

/// An allocation is its own device address.
inline Address address(const dc_binding& binding) {
  return reinterpret_cast<Address>(binding.allocation) + binding.offset;
}

/// Enqueues a grid of any size, in as few pieces as the device's limits allow. The context must be current.
void launch_in_pieces(const Device& device, Stream stream, Address fault, const dc_launch& launch);

}  // namespace dc::cuda
