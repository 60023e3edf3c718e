/// The host's access to a buffer.
#include <algorithm>
#include <cstring>
#include <utility>

#include "runtime/memory/storage.hpp"
#include "runtime/queues/queue_state.hpp"

namespace dc::detail {
namespace {

/// A device that is lost meanwhile may not have held the data, and if it did, the buffer says so at its next lock.
template <class Action>
auto past_losses(Action action) {
  while (true) {
    const std::uint32_t losses = HealthRecord::losses();
    try {
      return action();
    } catch (const DeviceLostError&) {
      if (HealthRecord::losses() == losses) throw;
    }
  }
}

}  // namespace

void Storage::copy_out(Range range, std::byte* to) {
  past_losses([&] { read_out(range, to); });
}

std::byte* Storage::open(Range range, bool write) {
  return past_losses([&] { return open_view(range, write); });
}

void Storage::read_out(Range range, std::byte* to) {
  std::unique_lock lock{*this};
  check_not_temporary();
  const auto settle_unlocked = [&](const std::vector<Use>& uses) {
    lock.unlock();
    settle(uses);
    lock.lock();
  };
  bool has_waited = false;
  for (Range rest = range; !rest.empty();) {
    check_not_lost(rest);
    check_not_held(rest, false);
    const Piece piece = locate(rest);
    std::byte* out = to + (piece.range.begin - range.begin);
    if (piece.source == Piece::Source::Device || piece.source == Piece::Source::Host) {
      const Replica& source = piece.placement != nullptr ? piece.placement->own : host_;
      const std::vector<Use> writers = source.uses.unfinished(piece.range, false);
      // Only once for each piece, or a thread that keeps writing these very bytes could put the read off for ever.
      if (!writers.empty() && !std::exchange(has_waited, true)) {
        settle_unlocked(writers);
        continue;
      }
      if (piece.placement != nullptr) {
        const std::uint64_t sequence = download(*piece.placement, piece.range, out);
        settle_unlocked({{piece.placement->transfers, sequence, piece.range, false}});
      } else {
        settle(writers);
        std::memcpy(out, host_data_ + piece.range.begin, piece.range.size());
      }
    } else {
      std::memset(out, 0, piece.range.size());
    }
    rest.begin = piece.range.end;
    has_waited = false;
  }
  report_trap(lock, range);
}

std::byte* Storage::open_view(Range range, bool write) {
  std::unique_lock lock{*this};
  check_not_lost(range);
  check_not_held(range, write);
  if (write) check_not_lent_elsewhere(range, nullptr);
  std::byte* data = host_data();
  gather_on_host(range);
  const std::vector<Use> pending = host_.uses.unfinished(range, write);
  views_.push_back({range, write});

  // The view now keeps conflicting work out, so other threads may use the rest of the buffer during the wait.
  lock.unlock();
  try {
    settle(pending);
    lock.lock();
    report_trap(lock, range);
    if (write) {
      const std::lock_guard again{*this};
      mark_written(host_, range);
    }
  } catch (...) {
    if (lock) lock.unlock();
    close(range, write);
    throw;
  }
  return data + range.begin;
}

void Storage::close(Range range, bool write) noexcept {
  if (fork_guard_.inherited()) return;
  const std::lock_guard lock{mutex_};
  views_.erase(std::ranges::find_if(views_, [&](const OpenView& view) {
    return view.range.begin == range.begin && view.range.end == range.end && view.write == write &&
           view.system == nullptr;
  }));
}

void Storage::return_to_host(Range range) {
  past_losses([&] {
    const std::lock_guard lock{*this};
    check_not_lost(range);
    gather_on_host(range);
    settle(host_.uses.unfinished(range, false));
  });
}

void Storage::prefetch_to_host(QueueState& queue, Range range) {
  past_losses([&] {
    const std::lock_guard lock{*this};
    check_not_lost(range);
    check_not_held(range, false);
    gather_on_host(range);
    host_.uses.order(queue, range, false);
  });
}

void Storage::report_trap(std::unique_lock<Storage>& lock, Range range) {
  std::vector<Use> uses;
  const auto search = [&](const Replica& replica) {
    for (const Use& use : replica.uses) {
      if (use.range.overlaps(range) && use.queue->may_owe_report()) uses.push_back(use);
    }
  };
  search(host_);
  for (const Placement& placement : placements_) search(placement.own);
  lock.unlock();  // What follows may wait.
  if (uses.empty()) return;
  // One queue may be the only one to know that another is done.
  for (const Use& use : uses) use.queue->collect_traps();
  // A use that was kept only for its trap may be all that holds an unloaded plugin.
  const auto let_go = [&] {
    const std::lock_guard again{*this};
    host_.uses.drop_settled();
  };
  try {
    for (const Use& use : uses) use.queue->report_trap(use.sequence);
  } catch (const KernelError&) {
    let_go();
    throw;
  }
  let_go();
}

}  // namespace dc::detail
