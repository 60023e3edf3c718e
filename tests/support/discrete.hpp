/// The "discrete" test plugin has two devices that behave as GPUs do but run the CPU's code: their memory is separate
/// and starts as garbage, and nothing runs until it is waited for, or polled, which runs one command.
#pragma once

#include <cstdint>

namespace dc::test {

inline constexpr std::uint64_t kDiscreteMemory = std::uint64_t{1} << 30;

/// Of both devices, in all runtimes, since the process started.
struct DiscreteCounters {
  std::uint64_t uploaded = 0;
  std::uint64_t downloaded = 0;
  std::uint64_t allocated = 0;  ///< Bytes not yet released.
};

DiscreteCounters discrete_counters();

}  // namespace dc::test
