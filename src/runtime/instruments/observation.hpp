/// The library's side of dotcompute/instrument.hpp.
#pragma once

#include <dotcompute/instrument.hpp>

#include <any>
#include <cstdint>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "runtime/instruments/hub.hpp"

namespace dc::detail {

/// An instrument that wants to hear more of an activity.
struct Listener {
  Listener(std::uint64_t own_serial, std::uint32_t own_place) : serial(own_serial), place(own_place) {}

  std::uint64_t serial;
  std::uint32_t place;
  Instrument::Interest interest = Instrument::Interest::None;
  std::any note;
};

/// Copies of what an activity's texts refer to.
struct ActivityTexts {
  /// Points the activity at them.
  explicit ActivityTexts(Activity& activity);

  const std::string name, device, message;
};

/// A command whose listeners wait for its time on the device. They hear of it when this goes.
class Completion {
 public:
  /// Takes the notes of those listeners.
  Completion(const Activity& ended, std::span<Listener> listeners);
  Completion(const Completion&) = delete;
  Completion& operator=(const Completion&) = delete;
  ~Completion();

  Activity activity;

 private:
  const ActivityTexts texts_;
  std::vector<Listener> listeners_;
};

/// One activity from its start until this goes, or ends. Meanwhile it is the parent of those that its thread starts. It
/// has failed if an exception ends it; a command, unless it is submitted. Nothing here throws.
class Observation {
 public:
  /// Whether what the activity's texts refer to outlasts it. A `detail` always does.
  enum class Names : std::uint8_t { Kept, Copied };

  /// `describe()` gives the activity. It is called only if there are instruments.
  template <class Describe>
  explicit Observation(Describe describe, Names names = Names::Kept) {
    if (InstrumentHub::is_on()) [[unlikely]] {
      open(describe, names);
    }
  }
  Observation(const Observation&) = delete;
  Observation& operator=(const Observation&) = delete;
  ~Observation() {
    if (is_open_) [[unlikely]] {
      end();
    }
  }

  /// Null if no instrument wants to hear more of it.
  Activity* activity() { return is_open_ ? &state_.activity : nullptr; }
  std::uint64_t id() const { return is_open_ ? state_.activity.id : 0; }
  bool wants_device_time() const { return is_open_ && state_.interest == Instrument::Interest::DeviceTime; }
  /// For one that goes on elsewhere: it stops being the parent of what this thread starts.
  void leave_thread() const noexcept;

  /// The next three need it to be open.
  void mark_submitted() { state_.is_submitted = true; }
  void discount(std::chrono::nanoseconds time) { state_.activity.host_time -= time; }
  /// Returns null unless a listener waits for the device's time.
  std::unique_ptr<Completion> end() noexcept;

 private:
  struct State {
    template <class Describe>
    explicit State(Describe& describe) : activity(describe()) {}
    State(const State&) = delete;
    State& operator=(const State&) = delete;
    ~State() { std::destroy_n(listeners, count); }

    Activity activity;
    Instrument::Interest interest = Instrument::Interest::None;  ///< The highest.
    bool is_submitted = false;
    int exceptions = 0;
    std::unique_ptr<ActivityTexts> texts;
    std::size_t count = 0;
    union {
      Listener listeners[InstrumentHub::kMost];  ///< Only `count` are made.
    };
  };

  template <class Describe>
  [[gnu::noinline]] void open(Describe& describe, Names names) noexcept {
    try {
      std::construct_at(&state_, describe);
    } catch (const std::bad_alloc&) {
      return;
    }
    start(names);
  }
  void start(Names names) noexcept;

  bool is_open_ = false;
  union {
    State state_;  ///< While it is open.
  };
};

inline bool is_command(const Activity& activity) {
  return activity.kind == Activity::Kind::Launch || activity.kind == Activity::Kind::Transfer;
}

/// Tells of something that takes no time, such as a command that has been submitted with others.
template <class Describe>
void observe(Describe describe) {
  Observation moment{describe};
  if (moment.activity() != nullptr) moment.mark_submitted();
}

/// Tells of a `Failure` or a `Recovery`.
inline void observe_incident(Activity::Kind kind, std::string_view device, std::string_view detail,
                             std::string_view message) {
  observe([&] { return Activity{.kind = kind, .device = device, .detail = detail, .message = message}; });
}

inline Activity describe_allocation(std::string_view device, std::string_view detail, std::uint64_t bytes) {
  return {.kind = Activity::Kind::Allocation, .device = device, .detail = detail, .bytes = bytes};
}

/// Makes an activity the parent of those that this thread starts meanwhile.
class WithinActivity {
 public:
  /// 0 changes nothing.
  explicit WithinActivity(std::uint64_t id);
  WithinActivity(const WithinActivity&) = delete;
  WithinActivity& operator=(const WithinActivity&) = delete;
  ~WithinActivity();

 private:
  std::optional<std::uint64_t> before_;
};

/// Goes with a task, so that what another thread does in it counts as a part of what this thread is doing.
class Handoff {
 public:
  Handoff();

  WithinActivity resume() const { return WithinActivity{observation_ ? observation_->id() : 0}; }

 private:
  std::shared_ptr<Observation> observation_;
};

/// A new number for `Activity::subject`, which is no address.
std::uint64_t new_subject();

}  // namespace dc::detail
