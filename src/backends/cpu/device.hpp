#pragma once

#include <dotcompute/plugin.h>

namespace dc::cpu {

extern const char* const kAllTargets[];

/// The processor that this process runs on. `memory_bytes` is left to the caller.
const dc_device_info& device_info();

}  // namespace dc::cpu
