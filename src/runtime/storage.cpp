#include "runtime/storage.hpp"

#include <algorithm>
#include <cstring>
#include <tuple>
#include <utility>

#include "runtime/device_state.hpp"
#include "runtime/queue_state.hpp"
#include "runtime/services.hpp"
#include "runtime/text.hpp"

namespace dc::detail {
namespace {

/// What is left of a buffer that was dropped while in use. Allocations go first, since they may refer to the host's.
struct Remains {
  HostMemory host;
  std::vector<Owned<dc_allocation>> allocations;
};

dc_binding binding(const Owned<dc_allocation>& allocation, Range range, std::uint32_t access) {
  return {allocation.get(), range.begin, range.size(), access};
}

void settle(std::span<const Use> uses) {
  for (const Use& use : uses) use.queue->settle(use.sequence);
}

/// May wait, so no buffer should be locked.
void report_trap(std::span<const std::shared_ptr<QueueState>> queues) {
  // One queue may be the only one to know that another is done.
  for (const auto& queue : queues) queue->collect_traps();
  for (const auto& queue : queues) queue->report_trap();
}

}  // namespace

Storage::Storage(std::size_t size, bool zeroed) : size_(size) {
  if (zeroed) zeros_.add({0, size});
}

Storage::Storage(std::byte* host, Range valid) : size_(valid.end), host_data_(host) { host_.valid.add(valid); }

Storage::~Storage() {
  if (fork_guard_.inherited()) return;
  const bool borrowed = host_data_ != nullptr && !host_memory_;
  std::shared_ptr<Remains> remains;
  const auto copies = std::ranges::count(placements_, false, &Placement::on_host) + (host_memory_ ? 1 : 0);
  std::vector<Use> uses = all_uses();
  // Each queue keeps the memory once, until its last use.
  std::ranges::sort(uses, std::greater{}, [](const Use& use) { return std::tie(use.queue, use.sequence); });
  uses.erase(std::ranges::unique(uses, {}, &Use::queue).begin(), uses.end());
  for (const Use& use : uses) {
    if (use.queue->try_poll(use.sequence)) continue;
    if (borrowed) {
      use.queue->try_settle(use.sequence);
      continue;
    }
    if (!remains) {
      remains = std::make_shared<Remains>();
      remains->host = std::move(host_memory_);
      for (Placement& placement : placements_) remains->allocations.push_back(std::move(placement.allocation));
    }
    use.queue->retire(use.sequence, remains, copies * size_);
  }
}

void Storage::lock() {
  fork_guard_.check();
  mutex_.lock();
}

std::string Storage::name() {
  const std::lock_guard lock{*this};
  return name_;
}

void Storage::rename(std::string_view name) {
  const std::lock_guard lock{*this};
  name_ = name;
}

std::string Storage::label(std::string_view unnamed) {
  const std::lock_guard lock{*this};
  return name_.empty() ? std::string{unnamed} : description();
}

std::string Storage::description() const { return name_.empty() ? "a buffer" : text("'", name_, "'"); }

void Storage::copy_out(Range range, std::byte* to) {
  std::unique_lock lock{*this};
  const auto settle_unlocked = [&](const std::vector<Use>& uses) {
    lock.unlock();
    settle(uses);
    lock.lock();
  };
  bool has_waited = false;
  for (Range rest = range; !rest.empty();) {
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
  const auto queues = suspects(range);
  lock.unlock();
  report_trap(queues);
}

std::byte* Storage::open(Range range, bool write) {
  std::unique_lock lock{*this};
  std::byte* data = host_data();
  gather_on_host(range);
  const std::vector<Use> pending = host_.uses.unfinished(range, write);
  views_.push_back({range, write});

  // The view now keeps conflicting work out, so other threads may use the rest of the buffer during the wait.
  lock.unlock();
  try {
    settle(pending);
    lock.lock();
    const auto queues = suspects(range);
    lock.unlock();
    report_trap(queues);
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
    return view.range.begin == range.begin && view.range.end == range.end && view.write == write;
  }));
}

void Storage::return_to_host(Range range) {
  const std::lock_guard lock{*this};
  host_data();
  gather_on_host(range);
  settle(host_.uses.unfinished(range, false));
}

std::string Storage::view_conflict(Range range, Access access) const {
  const bool write = access != Access::Read;
  for (const OpenView& view : views_) {
    if ((write || view.write) && view.range.overlaps(range)) {
      return text("cannot ", write ? "write " : "read ", description(), " while a host view from ",
                  view.write ? "write()" : "read()", " is open on it; end that view's scope first");
    }
  }
  return {};
}

dc_binding Storage::prepare(QueueState& queue, Range range, Access access) {
  Placement& placement = place(queue.device());
  if (access != Access::Overwrite) bring(queue, placement, range);
  replica(placement).uses.order(queue, range, access != Access::Read);
  if (access != Access::Overwrite && placements_.size() > 1) inherit_traps(queue, replica(placement), range);
  return binding(placement.allocation, range,
                 (access != Access::Overwrite ? DC_ACCESS_READ : 0) | (access != Access::Read ? DC_ACCESS_WRITE : 0));
}

void Storage::commit(QueueState& queue, std::uint64_t sequence, Range range, Access access) {
  Replica& used = replica(place(queue.device()));
  used.uses.add(queue, sequence, range, access != Access::Read);
  if (access != Access::Read) mark_written(used, range);
}

std::byte* Storage::host_data() {
  if (host_data_ == nullptr) {
    host_memory_ = allocate_host_memory(size_, description());
    host_data_ = host_memory_.get();
    if (starts_as_zeros(host_memory_)) host_.valid = zeros_;
  }
  return host_data_;
}

Storage::Placement& Storage::place(const std::shared_ptr<DeviceState>& device) {
  for (Placement& placement : placements_) {
    if (placement.device == device) return placement;
  }
  Owned<dc_allocation> allocation = device->info.shares_host_memory ? device->import(host_data(), size_) : nullptr;
  const bool on_host = allocation != nullptr;
  if (!on_host) allocation = device->allocate(size_, description());
  return placements_.emplace_back(Placement{device, std::move(allocation), on_host, {}, {}});
}

std::vector<Use> Storage::all_uses() const {
  std::vector<Use> uses{host_.uses.begin(), host_.uses.end()};
  for (const Placement& placement : placements_) {
    uses.insert(uses.end(), placement.own.uses.begin(), placement.own.uses.end());
  }
  return uses;
}

Storage::Piece Storage::locate(Range range) {
  // Each source that lacks the first byte still ends the piece where it could take over, since it is the cheaper one.
  const auto holds_start = [&](const RangeSet& set) {
    const Range run = set.first_run(range);
    const bool holds = run.begin == range.begin;
    range.end = holds ? run.end : run.begin;
    return holds;
  };
  if (holds_start(zeros_)) return {range, Piece::Source::Zeros};
  if (holds_start(host_.valid)) return {range, Piece::Source::Host};
  for (Placement& placement : placements_) {
    if (holds_start(placement.own.valid)) return {range, Piece::Source::Device, &placement};
  }
  return {range, Piece::Source::Nowhere};
}

std::uint64_t Storage::download(Placement& from, Range range, std::byte* to) {
  if (!from.transfers) from.transfers = from.device->transfer_queue();
  from.device->services->log(LogComponent::Transfer, LogLevel::Trace, "moving ", range.size(), " bytes of ",
                             description(), " from ", from.device->info.id);
  from.own.uses.order(*from.transfers, range, false);
  const std::uint64_t sequence = from.transfers->submit_download(binding(from.allocation, range, DC_ACCESS_READ), to);
  from.own.uses.add(*from.transfers, sequence, range, false);
  return sequence;
}

void Storage::bring_to_host(Placement& from, Range range) {
  if (!from.transfers) from.transfers = from.device->transfer_queue();
  host_.uses.order(*from.transfers, range, true);
  const std::uint64_t sequence = download(from, range, host_data() + range.begin);
  host_.uses.add(*from.transfers, sequence, range, true);
  host_.valid.add(range);
}

void Storage::gather_on_host(Range range) {
  for (Range gap = host_.valid.first_gap(range); !gap.empty(); gap = host_.valid.first_gap(range)) {
    const Piece piece = locate(gap);
    range.begin = piece.range.end;
    if (piece.source == Piece::Source::Device) bring_to_host(*piece.placement, piece.range);
    if (piece.source == Piece::Source::Zeros) {
      std::memset(host_data_ + piece.range.begin, 0, piece.range.size());
      host_.valid.add(piece.range);
    }
  }
}

void Storage::bring(QueueState& queue, Placement& placement, Range range) {
  Replica& target = replica(placement);
  for (Range gap = target.valid.first_gap(range); !gap.empty(); gap = target.valid.first_gap(range)) {
    const Piece piece = locate(gap);
    range.begin = piece.range.end;
    if (piece.source == Piece::Source::Nowhere) continue;
    if (piece.source == Piece::Source::Device) {
      bring_to_host(*piece.placement, piece.range);
      if (placement.on_host) continue;
    }

    const dc_binding to = binding(placement.allocation, piece.range, DC_ACCESS_WRITE);
    target.uses.order(queue, piece.range, true);
    std::uint64_t sequence = 0;
    if (piece.source == Piece::Source::Zeros) {
      constexpr std::byte kZero[1] = {};
      sequence = queue.submit_fill(to, kZero);
    } else {
      placement.device->services->log(LogComponent::Transfer, LogLevel::Trace, "moving ", to.length, " bytes of ",
                                      description(), " to ", placement.device->info.id);
      host_.uses.order(queue, piece.range, false);
      sequence = queue.submit_upload(host_data_ + piece.range.begin, to);
      host_.uses.add(queue, sequence, piece.range, false);
    }
    target.uses.add(queue, sequence, piece.range, true);
    target.valid.add(piece.range);
  }
}

void Storage::mark_written(Replica& written, Range range) {
  written.valid.add(range);
  zeros_.remove(range);
  if (&written != &host_) host_.valid.remove(range);
  for (Placement& placement : placements_) {
    if (&written != &placement.own) placement.own.valid.remove(range);
  }
}

std::vector<std::shared_ptr<QueueState>> Storage::suspects(Range range) const {
  std::vector<std::shared_ptr<QueueState>> queues;
  const auto search = [&](const Replica& replica) {
    for (const Use& use : replica.uses) {
      if (use.range.overlaps(range) && use.queue->may_owe_report()) queues.push_back(use.queue);
    }
  };
  search(host_);
  for (const Placement& placement : placements_) search(placement.own);
  return queues;
}

void Storage::inherit_traps(QueueState& queue, const Replica& own, Range range) const {
  const auto inherit = [&](const Replica& replica) {
    if (&replica == &own) return;
    for (const Use& use : replica.uses) {
      if (use.conflicts(range, false)) queue.inherit_traps(*use.queue, use.sequence);
    }
  };
  inherit(host_);
  for (const Placement& placement : placements_) inherit(placement.own);
}

}  // namespace dc::detail
