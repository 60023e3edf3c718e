#pragma once

#include <dotcompute/profiler.hpp>

#include <mutex>
#include <string>
#include <unordered_map>

#include "telemetry/profiler/advisor.hpp"
#include "telemetry/profiler/tables.hpp"
#include "telemetry/profiler/timeline.hpp"

namespace dc::detail::telemetry {

/// The instrument behind a profile.
class Session : public Instrument {
 public:
  /// `origin` is the zero of its timeline.
  Session(std::string_view name, const ProfilerOptions& options,
          Activity::Clock::time_point origin = Activity::Clock::now());

  Interest started(const Activity& activity, std::any& note) override;
  void ended(const Activity& activity, std::any& note) override;
  void completed(const Activity& activity, std::any& note) override;

  /// Of what it has heard so far.
  Profile profile();

 private:
  /// Where an activity is counted.
  struct Place {
    RegionRow* region = nullptr;  ///< Its own, or the innermost around it.
    CommandRow* command = nullptr;
    Timeline::Entry* entry = nullptr;
  };
  /// An activity that has not ended, and may have parts.
  struct Open {
    RegionRow* region = nullptr;
    std::string_view kernel{};  ///< Of a launch.
  };

  Open parent_of(const Activity& activity) const;

  const std::string name_;
  const Interest interest_;
  const Activity::Clock::time_point began_ = Activity::Clock::now();

  std::mutex mutex_;
  std::unordered_map<std::uint64_t, Open> open_;
  Tables tables_;
  Advisor advisor_;
  TimelineWriter timeline_;
};

}  // namespace dc::detail::telemetry
