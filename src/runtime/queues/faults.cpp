#include "runtime/queues/faults.hpp"

#include <algorithm>

#include "bundle/bundle.hpp"
#include "runtime/instruments/observation.hpp"
#include "runtime/text.hpp"

namespace dc::detail {

KernelError describe_fault(const dc_fault& fault, const bundle::Kernel& kernel, const std::string& device) {
  bundle::TrapSite site{"", "an unknown trap"};
  if (fault.site == DC_SITE_OUT_OF_MEMORY) {
    site.message =
        "a group did not run, for lack of memory for the local variables that its items keep across a barrier; use "
        "smaller groups or smaller local arrays";
  } else if (fault.site < kernel.traps.size()) {
    site = kernel.traps[fault.site];
  }
  const std::string& name = site.kernel.empty() ? kernel.signature.name : site.kernel;
  return {text(site.location, site.location.empty() ? "" : ": ", site.message, ", in kernel '", name, "' at item (",
               fault.item[0], ", ", fault.item[1], ", ", fault.item[2], ") on ", device),
          name,
          site.location,
          {fault.item[0], fault.item[1], fault.item[2]}};
}

Faults::~Faults() {
  // What is left belongs to a lost device, or to the parent of a fork, whose locks may be held.
  for (Unread& launch : unread_) launch.record.get_deleter().pool = nullptr;
}

Faults::Record Faults::take(const bundle::Kernel& kernel) {
  // On a CPU, a group that keeps variables across barriers may find no memory for them. Elsewhere a record that is not
  // needed would cost, as OpenCL copies it back.
  const bool can_trap = !kernel.traps.empty() || (kernel.signature.needs_whole_groups &&
                                                  std::string_view{driver_.plugin.format} == DC_FORMAT_CPU);
  return {can_trap ? pool_.take_fault() : nullptr, GiveBack{&pool_}};
}

void Faults::begin(Record record, std::uint64_t sequence, const bundle::Kernel& kernel) {
  const std::lock_guard lock{mutex_};
  unread_.push_back({std::move(record), sequence, &kernel});
  unread_count_.store(unread_.size(), std::memory_order_release);
}

void Faults::cancel() {
  const std::lock_guard lock{mutex_};
  unread_.pop_back();
  unread_count_.store(unread_.size(), std::memory_order_release);
}

void Faults::read_unread(std::uint64_t done) {
  const std::lock_guard lock{mutex_};
  const auto end = std::ranges::upper_bound(unread_, done, {}, &Unread::sequence);
  std::for_each(unread_.begin(), end, [&](const Unread& launch) {
    if (launch.record->claimed == 0) return;
    owed_.push_back({describe_fault(*launch.record, *launch.kernel, driver_.id), launch.sequence});
    observe_incident(Activity::Kind::Failure, driver_.id, "trap", owed_.back().error.what());
    owes_report_.store(true, std::memory_order_release);
  });
  unread_.erase(unread_.begin(), end);
  // Only now, so that no other thread takes these launches for done before their traps are owed.
  unread_count_.store(unread_.size(), std::memory_order_release);
}

}  // namespace dc::detail
