#pragma once

#include <string>

#include "contest.hpp"

namespace bench {

enum class Clock : std::uint8_t {
  Wall,    ///< From the launch until the wait returns.
  Device,  ///< The kernel alone: it is enqueued behind a run that keeps the device busy meanwhile.
};

/// The kernels of kernels.cpp, with the default group size, and of group_kernels.cpp. Each contestant has a runtime of
/// its own.
struct Ours {
  /// `spec` is as for `Runtime::device`. Prints what the device is.
  Ours(const std::string& spec, Clock clock, Sizes sizes);

  std::string device_name;
  unsigned compute_units = 0;
  Contestant generic;  ///< Without tiers.
  /// With the default options but no cache on disk. It prepares by launching until the kernel's variant has settled.
  Contestant tuned;
};

}  // namespace bench
