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

#include "runtime/fork_guard.hpp"
#include "runtime/instruments/observation.hpp"
#include "runtime/memory/host_memory.hpp"
#include "runtime/memory/range_set.hpp"
#include "runtime/memory/residents.hpp"
#include "runtime/memory/use_list.hpp"
#include "runtime/plugins/driver.hpp"

namespace dc::detail {

class DeviceState;
class QueueState;
struct PinnedMemory;

/// The bytes of a buffer: which ranges are valid in which memory, and which commands use them. Its members are in
/// storage.cpp, which moves data for commands, and in storage_*.cpp, for the host, memory, holds, loans and lost data.
///
/// A buffer's lock is taken before a queue's, and several buffers' in order of address. Devices take neither, so it is
/// safe to wait for one while holding them.
class Storage : public std::enable_shared_from_this<Storage> {
 public:
  Storage(std::shared_ptr<MemoryPool> host_pool, std::size_t size, bool zeroed);
  /// Borrows the application's memory, of which `valid` holds data. The destructor then waits for all uses.
  Storage(std::byte* host, Range valid);
  Storage(const Storage&) = delete;
  Storage& operator=(const Storage&) = delete;
  /// Hands memory that is still in use to the queues that use it, which may wait. See `QueueState::retire`.
  ~Storage();

  /// For a buffer that is new and not empty: these choose its memory.
  void allocate_on(QueueState& queue);
  void pin_for(DeviceState& device);
  void unify_with(const std::shared_ptr<DeviceState>& device);
  /// The application's device memory, of which `valid` holds data. Its results go back there, as for the next.
  void wrap(const std::shared_ptr<DeviceState>& device, void* pointer, Range valid);
  /// Makes the destructor bring the results in `range` back to the application's memory.
  void return_at_end(Range range) { lent_ = range; }

  /// Keeps what owns the application's memory until after that.
  void keep(std::shared_ptr<void> owner) { owner_ = std::move(owner); }

  /// Makes a new buffer a graph's temporary, which never gets memory of its own.
  void confine_to(std::uint64_t graph) { graph_ = graph; }
  /// 0 unless it is one.
  std::uint64_t graph() const { return graph_; }

  std::string name();
  void rename(std::string_view name);
  /// The name in quotes, or `unnamed`.
  std::string label(std::string_view unnamed);
  /// Whether the device's driver moves its pages. Does not change.
  bool is_unified_with(const DeviceState& device) const { return unified_with_ == &device; }

  /// Its size, unless the device has it already or works in the host's memory.
  std::size_t bytes_missing_on(const DeviceState& device);

  /// Host access. These wait, and report the failures of the queues that they depend on. `range` is not empty.
  void copy_out(Range range, std::byte* to);
  std::byte* open(Range range, bool write);
  void close(Range range, bool write) noexcept;
  /// Makes `range` valid in host memory. Waits, but reports no trap.
  void return_to_host(Range range);
  /// Starts that, and makes the next command of `queue` follow it.
  void prefetch_to_host(QueueState& queue, Range range);

  /// Gives `range` to a ring kernel until `let_go`, and waits until it is ready for that. Meanwhile it stays where it
  /// is, and any use that conflicts with it is an `ArgumentError`, except by other kernels of the same `system`.
  dc_binding hold(QueueState& queue, Range range, Access access, const void* system, const std::string& kernel);
  void let_go(const void* system, const std::string& kernel) noexcept;

  /// Gives another library the address of `range` until `take_back`: on the queue's device, once the queue's work is
  /// done; or without a queue, on the host. Meanwhile it stays there, and may be written only there.
  void* lend(QueueState* queue, Range range, bool write, const void* borrower);
  /// For a buffer over the application's memory: lends `range` there, and returns true, if it is on loan there already.
  bool lend_again(Range range, bool write, const void* borrower);
  void take_back(const void* borrower) noexcept;

  /// A command takes these steps in order, holding the lock throughout. Until `commit`, no contents change.
  void lock();
  bool try_lock() { return mutex_.try_lock() && ++visits_ != 0; }
  void unlock() { mutex_.unlock(); }
  /// Grows by one at each lock, or by more after a loss or during a loan. Nothing moves or uses the data without one.
  std::uint64_t visits() const { return visits_; }
  /// These two are for instruments. A host range that is passed again and again keeps its identity.
  std::string_view locked_name() const { return name_; }
  std::uint64_t identity() const { return host_pool_ ? subject_ : reinterpret_cast<std::uintptr_t>(host_data_); }
  bool has_views() const { return !views_.empty(); }
  /// Empty, or why a live host view, or a ring kernel of another system than this, forbids the command.
  std::string view_conflict(Range range, Access access, const void* system = nullptr) const;
  /// Makes `range` ready for the next command of `queue`. Throws `DataLostError` if the command would read lost bytes.
  void prepare(QueueState& queue, Range range, Access access, dc_binding& binding);
  void commit(QueueState& queue, std::uint64_t sequence, Range range, Access access);
  /// In place of `commit`, for a command that has ended and may have written a part of `range`.
  void spoil(Range range, const std::string& reason);
  /// Changes whenever a device gets new memory for it. No other buffer has had the number.
  std::uint64_t generation() const { return generation_; }
  bool is_on_host_for(const DeviceState& device) const;

  /// Needs the lock. Waits for the device's work on the buffer, moves to the host what is not there, and lets go of the
  /// device. Returns the bytes of its memory that are freed. Memory that the application chose stays.
  std::size_t leave(const DeviceState& device);

 private:
  /// The buffer's copy in one memory. A range counts as valid once the command that makes it so is enqueued.
  struct Replica {
    RangeSet valid;
    UseList uses;
  };

  /// How one device reaches the buffer.
  struct Placement {
    Placement(Storage& storage, std::shared_ptr<DeviceState> reacher);
    Placement(const Placement&) = delete;
    Placement& operator=(const Placement&) = delete;
    ~Placement();

    dc_binding binding(Range range, std::uint32_t access) const {
      return {block ? static_cast<dc_allocation*>(block.handle()) : given.get(), range.begin, range.size(), access};
    }
    QueueState& transfer_queue();

    const std::shared_ptr<DeviceState> device;
    const Residents::Place resident;
    Block block;
    Owned<dc_allocation> given;  ///< In place of a block: imported, wrapped or unified memory.
    bool on_host = false;        ///< The allocation is the host's memory, and `own` stays empty.
    bool is_fixed = false;       ///< The application has chosen this memory.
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
    const void* system = nullptr;  ///< These two are set if it is a ring kernel's hold.
    std::string kernel{};
  };

  struct Loan {
    Range range;
    bool write;
    const DeviceState* device;  ///< Null in the host's memory.
    const void* borrower;
  };

  std::string description() const;
  Replica& replica(Placement& placement) { return placement.on_host ? host_ : placement.own; }

  void check_not_temporary() const;
  std::byte* host_data();
  Placement& place(QueueState& queue);
  Placement& add_placement(QueueState& queue);
  void return_to_application() noexcept;
  void retire_memory();

  /// The first piece of `range`.
  Piece locate(Range range);
  /// Enqueues a download from a device's own memory to `to`, and returns its number in `from.transfers`.
  std::uint64_t download(Placement& from, Range range, std::byte* to);
  void bring_to_host(Placement& from, Range range);
  /// Enqueues what makes `range` valid in host memory.
  void gather_on_host(Range range);
  void bring(QueueState& queue, Placement& placement, Range range);
  /// Enqueues what gives a device the piece, which has a source, and returns the number of that command.
  std::uint64_t send(QueueState& queue, Placement& to, const Piece& piece);
  void mark_written(Replica& written, Range range);
  /// Passes on the traps behind the data of `range` that other memories than `own` have written.
  void inherit_traps(QueueState& queue, const Replica& own, Range range) const;

  std::string describe_conflict(const OpenView& view, bool write) const;
  void check_not_held(Range range, bool write) const;
  void read_out(Range range, std::byte* to);
  std::byte* open_view(Range range, bool write);
  /// Throws a trap that the uses of `range` owe the report of. Releases `lock`.
  void report_trap(std::unique_lock<Storage>& lock, Range range);

  /// Throws if it conflicts with a loan in another memory.
  void note_loan(const Loan& loan);
  /// Borrowers do not say when they write, so no other copy of what they could have written stays valid.
  void assume_borrowers_wrote();
  /// Before a write in that device's own memory, or for null, in the host's.
  void check_not_lent_elsewhere(Range range, const DeviceState* device) const;
  [[noreturn]] void refuse_for(const Loan& loan, std::string_view action) const;

  /// Forgets the devices that have been lost since the last call, and marks what went with them.
  void absorb_losses();
  /// Marks as lost what of `range` is valid nowhere.
  void lose_unless_valid(Range range, const std::string& reason);
  void check_not_lost(Range range) const;

  std::shared_ptr<void> owner_;  ///< First, so that it goes last.
  const std::size_t size_;
  const std::shared_ptr<MemoryPool> host_pool_;  ///< Null if the host's memory is borrowed.
  const ForkGuard fork_guard_;
  const std::uint64_t subject_ = new_subject();
  const DeviceState* unified_with_ = nullptr;
  Range lent_{0, 0};  ///< What goes back to the application at the end.
  std::uint64_t graph_ = 0;

  std::mutex lending_;  ///< Is taken before `mutex_`, and keeps one loan from meeting another that is half made.
  std::mutex mutex_;
  std::uint64_t visits_ = 0;
  std::uint64_t generation_ = 0;
  std::string name_;
  Block host_block_;
  std::unique_ptr<PinnedMemory> pinned_;
  std::byte* host_data_ = nullptr;  ///< In one of those two, or in borrowed or unified memory. Null until needed.
  Replica host_;
  std::list<Placement> placements_;
  RangeSet zeros_;  ///< Never written, so that any memory can make them valid without a transfer.
  std::vector<OpenView> views_;
  std::vector<Loan> loans_;

  std::uint32_t losses_seen_ = HealthRecord::losses();
  RangeSet lost_;
  std::string loss_;        ///< The latest cause.
  bool is_ruined_ = false;  ///< Its only memory went with a device, so it cannot even be written.
};

}  // namespace dc::detail
