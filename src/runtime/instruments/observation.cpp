#include "runtime/instruments/observation.hpp"

#include <algorithm>
#include <exception>
#include <mutex>

#include "runtime/instruments/names.hpp"
#include "runtime/per_process.hpp"

namespace dc::detail {
namespace {

using Interest = Instrument::Interest;

struct ObservedThread {
  std::uint32_t number = 0;
  std::uint64_t started = 0;
  std::uint64_t current = 0;  ///< The innermost activity.
};
constinit thread_local ObservedThread observed_thread;

/// Threads count for themselves, and so share no cache line.
void give_numbers(Activity& activity, ObservedThread& thread) {
  constexpr int kCountBits = 40;
  static std::atomic<std::uint32_t> threads = 0;
  if (thread.number == 0) thread.number = ++threads;
  activity.thread = thread.number;
  activity.id = (std::uint64_t{thread.number} << kCountBits) + ++thread.started;
  activity.parent = thread.current;
}

template <class Call>
void call_instrument(Call call) noexcept {
  try {
    call();
  } catch (...) {
    return;  // The work must not fail for having been watched.
  }
}

}  // namespace

ActivityTexts::ActivityTexts(Activity& activity)
    : name(clean_name(activity.name)), device(clean_name(activity.device)), message(clean_name(activity.message)) {
  activity.name = name;
  activity.device = device;
  activity.message = message;
}

Completion::~Completion() {
  activity.build = nullptr;
  InstrumentHub& hub = PerProcess<InstrumentHub>::get();
  const std::shared_lock lock{hub.mutex};
  for (Listener& listener : listeners_) {
    if (Instrument* instrument = hub.find(listener.serial)) {
      call_instrument([&] { instrument->completed(activity, listener.note); });
    }
  }
}

void Observation::start(Names names) noexcept {
  Activity& activity = state_.activity;
  ObservedThread& thread = observed_thread;
  give_numbers(activity, thread);
  call_instrument([&] {
    if (names == Names::Copied || !is_plain_name(activity.name) || !activity.message.empty()) {
      state_.texts = std::make_unique<ActivityTexts>(activity);
    }
    InstrumentHub& hub = PerProcess<InstrumentHub>::get();
    const std::shared_lock lock{hub.mutex};
    for (const auto& [serial, instrument] : hub.attached) {
      if (state_.count == state_.few.size() + state_.more.size()) state_.more.emplace_back();
      Listener& listener = state_.listener(state_.count);
      listener.serial = serial;
      listener.interest = Interest::None;
      listener.note.reset();
      call_instrument([&] { listener.interest = instrument->started(activity, listener.note); });
      if (!activity.can_be_timed) listener.interest = std::min(listener.interest, Interest::HostTime);
      state_.interest = std::max(state_.interest, listener.interest);
      if (listener.interest != Interest::None) ++state_.count;
    }
  });
  if (state_.count == 0) return std::destroy_at(&state_);
  is_open_ = true;
  state_.exceptions = std::uncaught_exceptions();
  thread.current = activity.id;
  if (state_.interest >= Interest::HostTime) activity.began = Activity::Clock::now();
}

void Observation::leave_thread() const noexcept {
  if (is_open_ && observed_thread.current == state_.activity.id) observed_thread.current = state_.activity.parent;
}

std::unique_ptr<Completion> Observation::end() noexcept {
  Activity& activity = state_.activity;
  if (state_.interest >= Interest::HostTime) activity.host_time += Activity::Clock::now() - activity.began;
  activity.has_failed = activity.has_failed || std::uncaught_exceptions() > state_.exceptions;
  leave_thread();

  std::unique_ptr<Completion> completion;
  call_instrument([&] {
    const bool is_command = activity.kind == Activity::Kind::Launch || activity.kind == Activity::Kind::Transfer;
    std::vector<Listener> waiting;
    InstrumentHub& hub = PerProcess<InstrumentHub>::get();
    const std::shared_lock lock{hub.mutex};
    for (std::size_t i = 0; i < state_.count; ++i) {
      Listener& listener = state_.listener(i);
      Instrument* instrument = hub.find(listener.serial);
      if (instrument == nullptr) continue;
      call_instrument([&] { instrument->ended(activity, listener.note); });
      if (is_command && listener.interest == Interest::DeviceTime) waiting.push_back(std::move(listener));
    }
    if (!waiting.empty()) completion = std::make_unique<Completion>(activity, std::move(waiting));
  });
  is_open_ = false;
  std::destroy_at(&state_);
  return completion;
}

WithinActivity::WithinActivity(std::uint64_t id) : before_(observed_thread.current) {
  if (id != 0) observed_thread.current = id;
}

WithinActivity::~WithinActivity() { observed_thread.current = before_; }

std::uint64_t new_subject() {
  static std::atomic<std::uint64_t> subjects = std::uint64_t{1} << 63;
  return ++subjects;
}

}  // namespace dc::detail
