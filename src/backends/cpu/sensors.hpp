#pragma once

#include <dotcompute/plugin_extensions.h>

namespace dc::cpu {

/// The first call in a process begins the time that readings cover.
void start_sensors();

/// The device counts as busy for this process's time on all processors, over their number.
void read_sensors(dc_sensors& sensors);

}  // namespace dc::cpu
