/// The part of checked mode that only the CPU has: races, reads of unwritten shared memory, and barriers that only part
/// of a group reaches.
#pragma once

#include <dotcompute/plugin.h>

#include <cstdint>
#include <span>

namespace dc::cpu {

/// Runs the groups of a checked kernel from `first_item` on, one after another on the calling thread, and adds what it
/// finds to the journal, which is the last of `bindings`.
void run_checked(dc_cpu_entry entry, const dc_cpu_launch& launch, std::span<const std::int64_t, 3> first_item,
                 std::span<const dc_binding> bindings);

}  // namespace dc::cpu
