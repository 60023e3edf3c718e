/// The parts of a buffer whose addresses other libraries have.
#include <algorithm>

#include "runtime/devices/device_state.hpp"
#include "runtime/devices/recovery.hpp"
#include "runtime/memory/storage.hpp"
#include "runtime/queues/queue_state.hpp"
#include "runtime/text.hpp"

namespace dc::detail {

void* Storage::lend(QueueState* queue, Range range, bool write, const void* borrower) {
  const std::lock_guard one_at_a_time{lending_};
  const Access access = write ? Access::ReadWrite : Access::Read;
  const auto check_views = [&] {
    const std::string conflict = view_conflict(range, access);
    if (!conflict.empty()) throw ArgumentError{text("to_dlpack: ", conflict)};
  };
  if (queue == nullptr) {
    {
      // The loan comes first, so that no work elsewhere gets in between. It may write once the data is here.
      const std::lock_guard lock{*this};
      check_views();
      note_loan({range, write, nullptr, borrower});
      loans_.back().write = false;
    }
    try {
      std::byte* data = open(range, write);
      close(range, write);
      const std::lock_guard lock{*this};
      std::ranges::find(loans_, borrower, &Loan::borrower)->write = write;
      return data;
    } catch (...) {
      take_back(borrower);
      throw;
    }
  }

  const Operand all{this, range, access};
  return with_recovery(*queue->device(), {&all, 1}, [&] {
    const std::lock_guard lock{*this};
    check_views();
    dc_binding binding{};
    prepare(*queue, range, access, binding);
    note_loan({range, write, place(*queue).on_host ? nullptr : queue->device().get(), borrower});
    commit(*queue, queue->submitted(), range, access);
    return queue->driver().library->native->pointer(&binding);
  });
}

bool Storage::lend_again(Range range, bool write, const void* borrower) {
  const std::lock_guard one_at_a_time{lending_};
  const std::lock_guard lock{*this};
  const auto fixed = std::ranges::find(placements_, true, &Placement::is_fixed);
  const DeviceState* home = fixed != placements_.end() ? fixed->device.get() : nullptr;
  const auto covers = [&](const Loan& loan) { return loan.device == home && loan.range.covers(range); };
  if (std::ranges::none_of(loans_, covers)) return false;
  // An export for reading has left the readers alone.
  if (write && std::ranges::none_of(loans_, [&](const Loan& loan) { return covers(loan) && loan.write; })) {
    if (!view_conflict(range, Access::ReadWrite).empty()) return false;
    settle((home != nullptr ? fixed->own : host_).uses.unfinished(range, true));
  }
  note_loan({range, write, home, borrower});
  return true;
}

void Storage::note_loan(const Loan& loan) {
  for (const Loan& other : loans_) {
    if (other.device != loan.device && other.range.overlaps(loan.range) && (loan.write || other.write)) {
      refuse_for(other, "export");
    }
  }
  loans_.push_back(loan);
}

void Storage::take_back(const void* borrower) noexcept {
  const std::lock_guard lock{mutex_};
  assume_borrowers_wrote();
  std::erase_if(loans_, [&](const Loan& loan) { return loan.borrower == borrower; });
}

void Storage::assume_borrowers_wrote() {
  ++visits_;
  for (const Loan& loan : loans_) {
    if (!loan.write) continue;
    if (loan.device == nullptr && !is_ruined_) mark_written(host_, loan.range);
    for (Placement& placement : placements_) {
      if (placement.device.get() == loan.device) mark_written(placement.own, loan.range);
    }
  }
}

void Storage::check_not_lent_elsewhere(Range range, const DeviceState* device) const {
  for (const Loan& loan : loans_) {
    if (loan.device != device && loan.range.overlaps(range)) refuse_for(loan, "write");
  }
}

void Storage::refuse_for(const Loan& loan, std::string_view action) const {
  throw ArgumentError{text("cannot ", action, " ", description(), " in another memory while a DLPack tensor has it ",
                           loan.device != nullptr ? "on " + loan.device->info.id : "in the host's",
                           "; delete that tensor first")};
}

}  // namespace dc::detail
