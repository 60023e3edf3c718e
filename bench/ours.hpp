#pragma once

#include <dotcompute/runtime.hpp>

#include "contest.hpp"

namespace bench {

enum class Clock : std::uint8_t {
  Wall,    ///< From the launch until the wait returns.
  Device,  ///< The kernel alone: it is enqueued behind a run that keeps the device busy meanwhile.
};

/// The kernels of kernels.cpp, with the default group size, and of group_kernels.cpp.
Contestant dotcompute_contestant(const dc::Runtime& runtime, const dc::Device& device, Clock clock);

}  // namespace bench
