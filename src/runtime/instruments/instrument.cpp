#include <dotcompute/error.hpp>
#include <dotcompute/instrument.hpp>

#include <mutex>

#include "runtime/instruments/hub.hpp"
#include "runtime/instruments/observation.hpp"
#include "runtime/instruments/roster.hpp"
#include "runtime/internals.hpp"
#include "runtime/text.hpp"

namespace dc {

using detail::InstrumentHub;

namespace {

void detach(std::uint64_t serial) {
  InstrumentHub& hub = detail::PerProcess<InstrumentHub>::get();
  const std::lock_guard lock{hub.mutex};
  std::erase_if(hub.attached, [&](const InstrumentHub::Attached& each) { return each.serial == serial; });
  InstrumentHub::any_attached = !hub.attached.empty();
}

}  // namespace

Subscription attach(std::shared_ptr<Instrument> instrument) {
  if (!instrument) throw ArgumentError{"attach: the instrument is null"};
  catch_up();  // What ring kernels have done so far is not its business.
  const std::uint64_t serial = ++InstrumentHub::serials;
  // It owns the instrument too, which so does not go under the lock.
  const std::shared_ptr<const void> attachment{instrument.get(), [serial, instrument](const void*) { detach(serial); }};
  InstrumentHub& hub = detail::PerProcess<InstrumentHub>::get();
  const std::lock_guard lock{hub.mutex};
  if (hub.attached.size() == InstrumentHub::kMost) {
    throw ArgumentError{detail::text("attach: there are ", InstrumentHub::kMost,
                                     " instruments already, counting profilers and metrics; end one first")};
  }
  hub.attached.push_back({serial, std::move(instrument)});
  InstrumentHub::any_attached = true;
  return detail::Internals::make<Subscription>(attachment);
}

void catch_up(CatchUp how) {
  for (const auto& reporter : detail::Roster<detail::Reporter>::all()) reporter->catch_up(how);
}

ProfileScope::ProfileScope(std::string_view name) {
  if (!InstrumentHub::is_on()) return;
  observation_ = std::make_unique<detail::Observation>([&] { return Activity{Activity::Kind::Scope, name}; },
                                                       detail::Observation::Names::Copied);
}

ProfileScope::~ProfileScope() = default;

}  // namespace dc
