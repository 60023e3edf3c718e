#pragma once

#include <algorithm>
#include <bit>
#include <cstddef>
#include <dotcompute/device.hpp>

/// A power of two: about a lane for each core of the host, and elsewhere one for every 128 edges.
inline int lanes_for(const dc::DeviceInfo& device, std::size_t edges) {
  const bool is_host = device.kind == dc::DeviceKind::Cpu && device.shares_host_memory;
  const std::size_t most = is_host ? device.compute_units : std::max<std::size_t>(device.compute_units * 64, 256);
  return static_cast<int>(std::bit_floor(std::clamp<std::size_t>(edges / 128, 1, most)));
}
