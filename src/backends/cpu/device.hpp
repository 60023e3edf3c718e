#pragma once

#include <dotcompute/plugin.h>

#include <cstdint>

namespace dc::cpu {

extern const char* const kAllTargets[];

/// The processor that this process runs on.
const dc_device_info& device_info();

std::uint64_t available_memory();

}  // namespace dc::cpu
