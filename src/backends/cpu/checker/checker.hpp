/// The part of checked mode that only the CPU has: races, reads of unwritten shared memory, and barriers that only part
/// of a group reaches.
#pragma once

#include <dotcompute/plugin.h>

#include <span>

namespace dc::cpu {

/// Runs the groups of a checked kernel that lie in `part`, one after another on the calling thread, and adds what it
/// finds to the journal, which is the last of `bindings`.
void run_checked(dc_cpu_entry entry, const dc_cpu_launch& launch, const dc_cpu_box& part,
                 std::span<const dc_binding> bindings);

}  // namespace dc::cpu
