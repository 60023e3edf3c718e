#pragma once

#include <dotcompute/plugin.h>
#include <dotcompute/event.hpp>

#include <cstdint>
#include <memory>

namespace dc::detail {

/// A command that reads the device's clock.
struct TimestampState {
  std::shared_ptr<QueueState> queue;
  std::uint64_t sequence = 0;
  std::shared_ptr<dc_timestamp> handle;
};

/// Around one command.
struct Timing {
  TimestampState start;
  TimestampState end;
};

/// Waits for both, which must be of one device, and leaves traps to be reported.
Milliseconds elapsed(const TimestampState& from, const TimestampState& to);

}  // namespace dc::detail
