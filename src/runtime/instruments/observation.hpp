/// The library's side of dotcompute/instrument.hpp.
#pragma once

#include <dotcompute/instrument.hpp>

#include <any>
#include <array>
#include <cstdint>
#include <memory>
#include <string>
#include <vector>

#include "runtime/instruments/hub.hpp"

namespace dc::detail {

/// An instrument that wants to hear more of an activity.
struct Listener {
  std::uint64_t serial;
  Instrument::Interest interest;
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
  Completion(const Activity& ended, std::vector<Listener> listeners)
      : activity(ended), texts_(activity), listeners_(std::move(listeners)) {}
  Completion(const Completion&) = delete;
  Completion& operator=(const Completion&) = delete;
  ~Completion();

  Activity activity;

 private:
  const ActivityTexts texts_;
  std::vector<Listener> listeners_;
};

/// One activity from its start until this goes, or ends. Meanwhile it is the parent of those that its thread starts. It
/// has failed if an exception ends it. Nothing here throws.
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

  /// The next two need it to be open.
  void discount(std::chrono::nanoseconds time) { state_.activity.host_time -= time; }
  /// Returns null unless a listener waits for the device's time.
  std::unique_ptr<Completion> end() noexcept;

 private:
  struct State {
    template <class Describe>
    explicit State(Describe& describe) : activity(describe()) {}

    Activity activity;
    Instrument::Interest interest = Instrument::Interest::None;  ///< The highest.
    int exceptions = 0;
    std::unique_ptr<ActivityTexts> texts;
    std::size_t count = 0;
    std::array<Listener, 2> few{};  ///< The first listeners.
    std::vector<Listener> more;

    Listener& listener(std::size_t index) { return index < few.size() ? few[index] : more[index - few.size()]; }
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

/// Tells of something that takes no time.
template <class Describe>
void observe(Describe describe) {
  const Observation moment{describe};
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
  std::uint64_t before_;
};

/// A new number for `Activity::subject`, which is no address.
std::uint64_t new_subject();

}  // namespace dc::detail
