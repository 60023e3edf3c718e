#pragma once

#include <dotcompute/plugin.h>

#include <cstdint>
#include <memory>
#include <optional>

namespace dc::detail {

class Driver;
class QueueState;

/// The device's time for one command, which nobody waits for. It keeps neither its queue nor its device alive.
class Lap {
 public:
  /// Just before the command. A failure to time it is none of the command's. `is_timed_already` by an instrument.
  Lap(QueueState& queue, std::weak_ptr<QueueState> owner, bool is_timed_already) noexcept;
  /// Just after it.
  void end(QueueState& queue, std::uint64_t command) noexcept;

  /// Without `may_poll` it asks nobody, and may lag behind.
  bool is_over(bool may_poll) const;
  /// Once it is over. Nothing if the device does not tell.
  std::optional<double> milliseconds(const Driver& driver) const;

 private:
  std::weak_ptr<QueueState> queue_;
  std::shared_ptr<dc_timestamp> start_;
  std::shared_ptr<dc_timestamp> end_;
  std::uint64_t command_ = 0;  ///< The number that it must get for the time to be its own.
  std::uint64_t last_ = 0;
};

}  // namespace dc::detail
