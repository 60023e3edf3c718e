#pragma once

#include <dotcompute/plugin.h>
#include <dotcompute/signature.hpp>

#include <list>
#include <memory>
#include <mutex>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "runtime/driver.hpp"
#include "runtime/fork_guard.hpp"
#include "runtime/host_memory.hpp"
#include "runtime/range_set.hpp"
#include "runtime/use_list.hpp"

namespace dc::detail {

class DeviceState;
class QueueState;

/// The bytes of a buffer: which ranges are valid in which memory, and which commands use them.
///
/// A buffer's lock is taken before a queue's, and several buffers' in order of address. Devices take neither, so it is
/// safe to wait for one while holding them.
class Storage {
 public:
  Storage(std::size_t size, bool zeroed);
  /// Borrows the application's memory, of which `valid` holds data. The destructor then waits for all uses.
  Storage(std::byte* host, Range valid);
  Storage(const Storage&) = delete;
  Storage& operator=(const Storage&) = delete;
  /// Hands memory that is still in use to the queues that use it, which may wait. See `QueueState::retire`.
  ~Storage();

  std::string name();
  void rename(std::string_view name);
  /// The name in quotes, or `unnamed`.
  std::string label(std::string_view unnamed);

  /// Host access. These wait, and report the failures of the queues that they depend on. `range` is not empty.
  void copy_out(Range range, std::byte* to);
  std::byte* open(Range range, bool write);
  void close(Range range, bool write) noexcept;
  /// Makes `range` valid in host memory. Waits, but reports no trap.
  void return_to_host(Range range);

  /// A command takes these steps in order, holding the lock throughout. Until `commit`, no contents change.
  void lock();
  void unlock() { mutex_.unlock(); }
  /// Empty, or why a live host view forbids the command.
  std::string view_conflict(Range range, Access access) const;
  /// Makes `range` ready for the next command of `queue`.
  dc_binding prepare(QueueState& queue, Range range, Access access);
  void commit(QueueState& queue, std::uint64_t sequence, Range range, Access access);

 private:
  /// The buffer's copy in one memory. A range counts as valid once the command that makes it so is enqueued.
  struct Replica {
    RangeSet valid;
    UseList uses;
  };

  /// How one device reaches the buffer.
  struct Placement {
    std::shared_ptr<DeviceState> device;
    Owned<dc_allocation> allocation;
    bool on_host = false;  ///< The allocation is the host's memory, and `own` stays empty.
    Replica own;
    std::shared_ptr<QueueState> transfers;
  };

  /// Bytes whose contents can all be had from one place.
  struct Piece {
    enum class Source : std::uint8_t { Nowhere, Zeros, Host, Device };

    Range range;
    Source source;
    Placement* placement = nullptr;
  };

  struct OpenView {
    Range range;
    bool write;
  };

  std::string description() const;
  std::byte* host_data();
  Placement& place(const std::shared_ptr<DeviceState>& device);
  Replica& replica(Placement& placement) { return placement.on_host ? host_ : placement.own; }
  std::vector<Use> all_uses() const;

  /// The first piece of `range`.
  Piece locate(Range range);
  /// Enqueues a download from a device's own memory to `to`, and returns its number in `from.transfers`.
  std::uint64_t download(Placement& from, Range range, std::byte* to);
  void bring_to_host(Placement& from, Range range);
  /// Enqueues what makes `range` valid in host memory.
  void gather_on_host(Range range);
  void bring(QueueState& queue, Placement& placement, Range range);
  void mark_written(Replica& written, Range range);
  /// The queues that have used `range` and may owe the report of a trap.
  std::vector<std::shared_ptr<QueueState>> suspects(Range range) const;
  /// Passes on the traps behind the data of `range` that other memories than `own` have written.
  void inherit_traps(QueueState& queue, const Replica& own, Range range) const;

  const std::size_t size_;
  const ForkGuard fork_guard_;
  std::mutex mutex_;
  std::string name_;
  HostMemory host_memory_;  ///< Null if the memory is borrowed, or not needed yet.
  std::byte* host_data_ = nullptr;
  Replica host_;
  std::list<Placement> placements_;
  RangeSet zeros_;  ///< Never written, so that any memory can make them valid without a transfer.
  std::vector<OpenView> views_;
};

}  // namespace dc::detail
