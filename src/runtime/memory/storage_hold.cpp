/// The parts of a buffer that ring kernels hold.
#include "runtime/memory/storage.hpp"
#include "runtime/queues/queue_state.hpp"
#include "runtime/text.hpp"

namespace dc::detail {

dc_binding Storage::hold(QueueState& queue, Range range, Access access, const void* system, const std::string& kernel) {
  const std::lock_guard lock{*this};
  const std::string conflict = view_conflict(range, access, system);
  if (!conflict.empty()) throw ArgumentError{text("activate '", kernel, "': ", conflict)};
  dc_binding binding{};
  prepare(queue, range, access, binding);
  queue.settle(queue.submitted());
  views_.push_back({range, access != Access::Read, system, kernel});
  commit(queue, queue.submitted(), range, access);
  return binding;
}

void Storage::let_go(const void* system, const std::string& kernel) noexcept {
  const std::lock_guard lock{mutex_};
  ++visits_;
  std::erase_if(views_, [&](const OpenView& view) { return view.system == system && view.kernel == kernel; });
}

void Storage::check_not_held(Range range, bool write) const {
  for (const OpenView& view : views_) {
    if (view.system == nullptr || !(write || view.write) || !view.range.overlaps(range)) continue;
    throw ArgumentError{describe_conflict(view, write)};
  }
}

}  // namespace dc::detail
