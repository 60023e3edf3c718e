#pragma once

#include <dotcompute/event.hpp>
#include <dotcompute/instrument.hpp>
#include <dotcompute/ring_status.hpp>

#include <cstdint>

namespace dc::detail::telemetry {

/// What a ring kernel has done between two of its reports.
class RingChange {
 public:
  explicit RingChange(const Activity& report) : now_(*report.ring), before_(*report.ring_before) {}

  std::uint64_t of(std::uint64_t RingStatus::* counter) const { return growth(before_.*counter, now_.*counter); }
  std::uint64_t samples() const { return growth(before_.latency.samples, now_.latency.samples); }
  /// Of those samples together. It comes from rounded means, so only the sum over all reports cannot be negative.
  Milliseconds latency() const { return total(now_.latency) - total(before_.latency); }

 private:
  static std::uint64_t growth(std::uint64_t before, std::uint64_t now) { return now > before ? now - before : 0; }
  static Milliseconds total(const Latency& latency) { return latency.mean * static_cast<double>(latency.samples); }

  const RingStatus& now_;
  const RingStatus& before_;
};

}  // namespace dc::detail::telemetry
