#include "telemetry/profiler/timeline.hpp"

#include <dotcompute/ring_status.hpp>

namespace dc::detail::telemetry {

Timeline::Entry* TimelineWriter::add(const Activity& activity, bool is_region) {
  const auto now = Activity::Clock::now();
  if (timeline_.entries.size() < timeline_.capacity) {
    last_room_ = now;
  } else if (!is_region || activity.began > last_room_) {
    ++timeline_.left_out;
    return nullptr;
  }
  const RingStatus* ring = activity.ring;
  return &timeline_.entries.emplace_back(Timeline::Entry{
      .kind = activity.kind,
      .has_failed = activity.has_failed,
      .is_apart = activity.kind == Activity::Kind::Pipeline || activity.detail == "recorded",
      .name = place_of(activity.name),
      .device = place_of(activity.device),
      .detail = place_of(activity.detail),
      .thread = activity.thread,
      .queue = activity.queue,
      .items = ring != nullptr ? ring->processed : activity.items,
      .bytes = ring != nullptr ? ring->depth : activity.bytes,
      .bytes_in_use = activity.bytes_in_use,
      .began = activity.began,
      .ended = now,
  });
}

std::uint32_t TimelineWriter::place_of(std::string_view text) {
  if (const auto known = places_.find(text); known != places_.end()) return known->second;
  timeline_.texts.emplace_back(text);
  return places_[std::string{text}] = timeline_.texts.size() - 1;
}

}  // namespace dc::detail::telemetry
