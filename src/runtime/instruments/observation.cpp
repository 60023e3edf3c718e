#include "runtime/instruments/observation.hpp"

#include <algorithm>
#include <exception>
#include <utility>

#include "runtime/instruments/names.hpp"
#include "runtime/per_process.hpp"

namespace dc::detail {
namespace {

using Interest = Instrument::Interest;

/// Threads count for themselves, and so share no cache line.
void give_numbers(Activity& activity, ObservedThread& thread) {
  constexpr int kCountBits = 40;
  activity.thread = thread.number;
  activity.id = (std::uint64_t{thread.number} << kCountBits) + ++thread.started;
  thread.leave_ended_scopes();
  activity.parent = thread.innermost;
}

void leave(ObservedThread& thread, const Activity& activity) {
  thread.leave_ended_scopes();
  if (thread.innermost == activity.id) thread.innermost = activity.parent;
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

Completion::Completion(const Activity& ended, std::span<Listener> listeners) : activity(ended), texts_(activity) {
  for (Listener& listener : listeners) {
    if (listener.interest == Interest::DeviceTime) listeners_.push_back(std::move(listener));
  }
}

Completion::~Completion() {
  activity.build = nullptr;
  const InstrumentHub::Visit visit{PerProcess<InstrumentHub>::get(), ObservedThread::current().slot};
  for (Listener& listener : listeners_) {
    if (Instrument* instrument = visit.find(listener.place, listener.serial)) {
      call_instrument([&] { instrument->completed(activity, listener.note); });
    }
  }
}

void Observation::start(Names names) noexcept {
  Activity& activity = state_.activity;
  ObservedThread& thread = ObservedThread::current();
  give_numbers(activity, thread);
  call_instrument([&] {
    if (names == Names::Copied || !is_plain_name(activity.name) || !activity.message.empty()) [[unlikely]] {
      state_.texts = std::make_unique<ActivityTexts>(activity);
    }
    const InstrumentHub::Visit visit{PerProcess<InstrumentHub>::get(), thread.slot};
    const std::span<const InstrumentHub::Place> places = visit.places();
    for (std::uint32_t place = 0; place < places.size(); ++place) {
      const InstrumentHub::Attached* attached = places[place].load();
      if (attached == nullptr) continue;
      Listener& listener = *std::construct_at(&state_.listeners[state_.count++], attached->serial, place);
      call_instrument([&] { listener.interest = attached->instrument.started(activity, listener.note); });
      if (!activity.can_be_timed) listener.interest = std::min(listener.interest, Interest::HostTime);
      state_.interest = std::max(state_.interest, listener.interest);
      if (listener.interest == Interest::None) std::destroy_at(&state_.listeners[--state_.count]);
    }
  });
  if (state_.count == 0) return std::destroy_at(&state_);
  is_open_ = true;
  if (!is_command(activity)) state_.exceptions = std::uncaught_exceptions();
  thread.innermost = activity.id;
  if (state_.interest >= Interest::HostTime) activity.began = Activity::Clock::now();
}

void Observation::leave_thread() const noexcept {
  if (is_open_) leave(ObservedThread::current(), state_.activity);
}

std::unique_ptr<Completion> Observation::end() noexcept {
  Activity& activity = state_.activity;
  if (state_.interest >= Interest::HostTime) activity.host_time += Activity::Clock::now() - activity.began;
  activity.has_failed |= is_command(activity) ? !state_.is_submitted : std::uncaught_exceptions() > state_.exceptions;
  ObservedThread& thread = ObservedThread::current();
  leave(thread, activity);

  if (InstrumentHub* hub = PerProcess<InstrumentHub>::find()) {
    const InstrumentHub::Visit visit{*hub, thread.slot};
    for (Listener& listener : std::span{state_.listeners, state_.count}) {
      Instrument* instrument = visit.find(listener.place, listener.serial);
      if (instrument != nullptr) call_instrument([&] { instrument->ended(activity, listener.note); });
    }
  }
  std::unique_ptr<Completion> completion;
  if (state_.interest == Interest::DeviceTime && is_command(activity)) {
    call_instrument(
        [&] { completion = std::make_unique<Completion>(activity, std::span{state_.listeners, state_.count}); });
  }
  is_open_ = false;
  std::destroy_at(&state_);
  return completion;
}

WithinActivity::WithinActivity(std::uint64_t id) {
  if (id != 0) before_ = std::exchange(ObservedThread::current().innermost, id);
}

WithinActivity::~WithinActivity() {
  if (!before_) return;
  ObservedThread& thread = ObservedThread::current();
  thread.leave_ended_scopes();
  thread.innermost = *before_;
}

Handoff::Handoff() {
  if (!InstrumentHub::is_on()) return;
  observation_ = std::make_shared<Observation>([] { return Activity{Activity::Kind::Handoff}; });
  observation_->leave_thread();
}

std::uint64_t new_subject() {
  static std::atomic<std::uint64_t> subjects = std::uint64_t{1} << 63;
  return ++subjects;
}

}  // namespace dc::detail
