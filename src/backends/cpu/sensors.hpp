#pragma once

#include <dotcompute/plugin_extensions.h>

namespace dc::cpu {

/// The first call in a process begins the time that the first reading covers.
void start_sensors();

/// The utilisation is this process's since the last reading, or that reading's if it was less than 10 ms ago.
void read_sensors(dc_sensors& sensors);

}  // namespace dc::cpu
