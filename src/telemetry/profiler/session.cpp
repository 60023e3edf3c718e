#include "telemetry/profiler/session.hpp"

#include "runtime/instruments/names.hpp"
#include "runtime/instruments/observation.hpp"

namespace dc::detail::telemetry {
namespace {

bool is_region(Activity::Kind kind) {
  using enum Activity::Kind;
  return kind == Scope || kind == Graph || kind == Step || kind == Pipeline || kind == Stage;
}

}  // namespace

Session::Session(std::string_view name, const ProfilerOptions& options, Activity::Clock::time_point origin)
    : name_(clean_name(name)),
      interest_(options.device_times ? Interest::DeviceTime : Interest::HostTime),
      timeline_(options.timeline_capacity, origin) {}

Session::Open Session::parent_of(const Activity& activity) const {
  const auto parent = open_.find(activity.parent);
  return parent != open_.end() ? parent->second : Open{};
}

Instrument::Interest Session::started(const Activity& activity, std::any& note) {
  const bool is_handoff = activity.kind == Activity::Kind::Handoff;
  if (!is_region(activity.kind) && !is_command(activity) && !is_handoff) return Interest::HostTime;
  const std::lock_guard lock{mutex_};
  if (is_handoff) {
    open_[activity.id] = {parent_of(activity).region};
    return Interest::End;
  }
  Place& place = note.emplace<Place>(Place{parent_of(activity).region});
  if (is_region(activity.kind)) {
    place.region = &tables_.region(activity, place.region);
  } else {
    place.command = &tables_.command(activity);
  }
  if (activity.kind != Activity::Kind::Transfer) {
    open_[activity.id] = {place.region, place.command != nullptr ? activity.name : std::string_view{}};
  }
  return interest_;
}

void Session::ended(const Activity& activity, std::any& note) {
  const std::lock_guard lock{mutex_};
  open_.erase(activity.id);
  if (activity.kind == Activity::Kind::Handoff) return;
  Timeline::Entry* entry = timeline_.add(activity, is_region(activity.kind));
  auto* place = std::any_cast<Place>(&note);
  if (place == nullptr) {
    tables_.add(activity);
    if (activity.kind == Activity::Kind::Compile || activity.kind == Activity::Kind::CacheHit) {
      advisor_.add_compile(activity);
    }
  } else if (place->command == nullptr) {
    Tables::add_region(activity, *place->region);
  } else if (!activity.has_failed) {
    place->entry = entry;
    Tables::add_command(activity, *place->command, place->region);
    if (activity.kind == Activity::Kind::Transfer) advisor_.add_transfer(activity, parent_of(activity).kernel);
  }
}

void Session::completed(const Activity& activity, std::any& note) {
  const Place& place = std::any_cast<Place&>(note);
  const std::lock_guard lock{mutex_};
  Tables::add_device_time(activity, *place.command, place.region);
  if (activity.kind == Activity::Kind::Transfer) advisor_.add_transfer_time(activity);
  if (place.entry == nullptr) return;
  place.entry->device_began = activity.device_began;
  place.entry->device_time = activity.device_time;
}

Profile Session::profile() {
  Profile profile;
  profile.name = name_;
  const std::lock_guard lock{mutex_};
  profile.duration = Activity::Clock::now() - began_;
  tables_.fill(profile);
  profile.advice = advisor_.advice(tables_);
  profile.timeline = std::make_shared<Timeline>(timeline_.timeline());
  return profile;
}

}  // namespace dc::detail::telemetry
