#pragma once

#include <dotcompute/instrument.hpp>

#include <cstdint>
#include <deque>
#include <functional>
#include <map>
#include <optional>
#include <string>
#include <vector>

namespace dc::detail::telemetry {

/// The first activities of a session, in the order in which they ended on the host.
struct Timeline {
  /// Its texts are places in `texts`.
  struct Entry {
    Activity::Kind kind;
    bool has_failed;
    bool is_apart;  ///< From what its thread does meanwhile.
    std::uint32_t name, device, detail;
    std::uint32_t thread;
    std::uint64_t queue;
    std::uint64_t items;  ///< Of a ring kernel, the messages that it has handled.
    std::uint64_t bytes;  ///< Of a ring kernel, its depth.
    std::uint64_t bytes_in_use;
    Activity::Clock::time_point began, ended;
    Activity::Clock::time_point device_began{};
    std::optional<std::chrono::nanoseconds> device_time{};
  };

  Activity::Clock::time_point origin;
  std::deque<Entry> entries;
  std::vector<std::string> texts;
  std::size_t capacity = 0;
  std::uint64_t left_out = 0;
};

/// Adds to a timeline. For one thread at a time.
class TimelineWriter {
 public:
  TimelineWriter(std::size_t capacity, Activity::Clock::time_point origin) {
    timeline_.capacity = capacity;
    timeline_.origin = origin;
  }

  /// Of one that has just ended. The entry never moves, and is null if there is no room. There always is
  /// for a region that began while there was, since its parts are in.
  Timeline::Entry* add(const Activity& activity, bool is_region);
  const Timeline& timeline() const { return timeline_; }

 private:
  std::uint32_t place_of(std::string_view text);

  Timeline timeline_;
  Activity::Clock::time_point last_room_{};  ///< When the latest entry within the capacity ended.
  std::map<std::string, std::uint32_t, std::less<>> places_;
};

}  // namespace dc::detail::telemetry
