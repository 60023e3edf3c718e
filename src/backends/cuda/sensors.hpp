#pragma once

#include <dotcompute/plugin_extensions.h>

#include "cuda/device.hpp"

namespace dc::cuda {

/// Through NVML, which the first call opens. It leaves alone what that cannot tell, and all if there is no NVML.
void read_sensors(const Device& device, dc_sensors& sensors);

}  // namespace dc::cuda
