#pragma once

#include <dotcompute/plugin.h>
#include <dotcompute/device.hpp>
#include <dotcompute/error.hpp>

#include <atomic>
#include <cstdint>
#include <functional>
#include <list>
#include <map>
#include <memory>
#include <mutex>
#include <optional>
#include <set>
#include <span>
#include <string_view>
#include <vector>

#include "runtime/launch/recorder_state.hpp"
#include "runtime/memory/pool.hpp"
#include "runtime/plugins/driver.hpp"
#include "runtime/queues/command_timer.hpp"
#include "runtime/queues/faults.hpp"
#include "runtime/queues/journals.hpp"
#include "runtime/queues/queue_pool.hpp"
#include "runtime/queues/timing.hpp"

namespace dc::detail {

class Completions;
class Services;
class Workspace;
struct LoadedKernel;

/// A command failed after a part of it was enqueued. That part has ended.
class InterruptedError : public DeviceError {
 public:
  explicit InterruptedError(const std::string& cause) : DeviceError(cause + "; a part of it may have run") {}
};

/// One of a device's own graphs, and the code that its runs need.
struct NativeGraph {
  std::set<std::shared_ptr<ModuleState>> modules;
  Owned<dc_graph> handle;
};

/// How much of dropped buffers' memory may wait for one queue's work before the next drop waits too.
inline constexpr std::size_t kMostRetiredBytes = std::size_t{256} << 20;

/// Lists of this length are cleaned before they grow.
inline constexpr std::size_t kLongQueueList = 32;

/// What a `Queue` refers to: a plugin's queue, with its commands numbered in order.
///
/// Queues, events and buffers hold a handle to it, and keep the device alive. When the last handle goes, the state
/// passes to the device until its work is done, and lives on while a queue that follows it has to learn of its traps.
/// The plugin's queue goes back to the pool earlier: once the queue is closed and known to be idle.
class QueueState final : public RecorderState {
 public:
  enum class Role : std::uint8_t {
    Commands,
    Transfers,  ///< Shared by unrelated buffers, so it passes on no trap.
  };

  /// What a wait is for.
  enum class Interest : std::uint8_t {
    Point,    ///< A place in the queue.
    Launch,   ///< It hears of its own trap once, even if another wait has reported that.
    Outcome,  ///< Of a launch. It always hears of its own trap.
  };

  /// Instruments do not hear of the waits that they cause.
  enum class Waiter : std::uint8_t { Application, Instrument };

  /// Returns the first handle.
  static std::shared_ptr<QueueState> create(std::shared_ptr<DeviceState> device, Role role,
                                            const QueueOptions& options);
  QueueState(std::shared_ptr<DeviceState> device, Role role, const QueueOptions& options);
  ~QueueState() override;

  /// Another handle, for a caller that has one.
  std::shared_ptr<QueueState> handle() const { return handle_.lock(); }
  /// The handle for the application, which also owns the queue's workspace and its side queues.
  static std::shared_ptr<QueueState> with_workspace(std::shared_ptr<QueueState> handle);
  Region scratch(std::size_t bytes) override;
  /// For the application's queue: one that runs a further lane of its graphs, and whose traps count as its own.
  std::shared_ptr<QueueState> side_queue(std::size_t index);
  std::stop_token stop() const override { return options_.stop; }
  /// No more commands will come.
  void close() noexcept;
  bool is_closed() const { return is_closed_; }
  /// For a queue without a handle: waits for the work, and lets go of all that it needed.
  void finish() noexcept;

  /// Commands on buffers, which they bring to the device and keep in order. See queue_commands.cpp.
  Event launch(const BoundLaunch& launch) override;
  Event copy(Operand from, Operand to) override;
  Event fill(Operand to, std::span<const std::byte> element) override;
  Event upload(const std::byte* from, Operand to) override;
  Event download(Operand from, std::byte* to) override;
  Event call(const Routine& routine, std::span<const Operand> operands) override;
  Event run_on_host(std::span<const Operand> operands, HostFunction function) override;
  /// Gets a fault record for each kernel that can trap. The buffers are locked, and their bindings filled in.
  using GraphSource = std::function<std::shared_ptr<NativeGraph>(std::span<dc_fault* const>)>;
  /// Runs one of the device's own graphs. It does not recover from a failure. `visits` are 0, or for an operand and a
  /// binding that are as this queue's last such run has left them, `Storage::visits` from then.
  Event run_graph(std::span<const Operand> operands, std::span<dc_binding> bindings,
                  std::span<const std::uint64_t> visits, std::span<const bundle::Kernel* const> trapping,
                  const GraphSource& source);
  Event prefetch(Operand what, bool to_host);
  /// These need the plugin's native extension, except that there may be no handle.
  Event native(std::span<const Operand> operands, const std::function<void(void*, void* const*)>& enqueue);
  void* native_handle() const;

  /// Commands on device memory. Each returns its number.
  std::uint64_t submit_copy(const dc_binding& from, const dc_binding& to);
  std::uint64_t submit_fill(const dc_binding& to, std::span<const std::byte> pattern);
  /// These two may stage the transfer, and then wait for it.
  std::uint64_t submit_upload(const std::byte* from, const dc_binding& to);
  std::uint64_t submit_download(const dc_binding& from, std::byte* to);
  std::uint64_t submit_direct_upload(const std::byte* from, const dc_binding& to);
  std::uint64_t submit_direct_download(const dc_binding& from, std::byte* to);
  std::uint64_t submit_peer_copy(const Driver& source, const dc_binding& from, const dc_binding& to);
  /// On memory that is held, and so needs no ordering. `bindings` have room for one more.
  std::uint64_t submit_held_launch(dc_launch launch, std::span<dc_binding> bindings,
                                   const std::shared_ptr<ModuleState>& module, const bundle::Kernel& kernel,
                                   const LoadedKernel& loaded);
  TimestampState submit_timestamp();
  /// The caller keeps it until it is done.
  Stamp submit_stamp();
  /// Needs the plugin's timing extension. Returns the number of the command that will set the two, or 0 if it fails.
  std::uint64_t time_next(Stamp& start, Stamp& end);
  /// Calls `submit`, which returns the number of its last command, and times that if an instrument has asked.
  template <class Submit>
  std::uint64_t measure(Observation& observation, Submit submit) {
    if (observation.activity() == nullptr) [[likely]] {
      return submit();
    }
    is_observed_.store(true, std::memory_order_relaxed);
    if (observation.wants_device_time()) return timer_.measure(observation, std::cref(submit), self_);
    const std::uint64_t sequence = submit();
    observation.mark_submitted();
    return sequence;
  }
  /// The same for a transfer of a buffer that is locked. `direction` is as `Activity::detail`, and `host` as there.
  template <class Submit>
  std::uint64_t transfer(std::string_view direction, const Storage& storage, Range range, const void* host,
                         Submit submit) {
    Observation seen{[&] { return describe_transfer(direction, storage, range, host); }};
    return measure(seen, submit);
  }
  /// The next two are in queue_activities.cpp.
  Activity describe_transfer(std::string_view direction, const Storage& storage, Range range, const void* host) const;
  Activity describe_kernel(std::string_view name, std::span<const Operand> operands, Index3 items = {0, 0, 0},
                           const LoadedKernel* code = nullptr) const;
  /// Makes one command of several. `steps` keeps the number of the latest in its argument, and that is returned. A
  /// failure after the first is an `InterruptedError`.
  std::uint64_t in_steps(const std::function<void(std::uint64_t&)>& steps);
  /// Holds later commands until one of `other` is done: on the device if it is the same one, else by waiting now.
  /// This queue then owes the report of any trap up to that command.
  void follow(QueueState& other, std::uint64_t sequence);

  const QueueOptions& options() const { return options_; }
  const Driver& driver() const { return *driver_; }
  const Log& log() const { return driver_->health->log; }
  Completions& completions();
  std::uint64_t submitted() const { return submitted_.load(std::memory_order_acquire); }
  /// These two ask nobody, so they may lag behind.
  std::uint64_t done() const { return done_.load(std::memory_order_acquire); }
  bool is_done(std::uint64_t sequence) const { return done() >= sequence; }
  /// This and `settle` throw `DeviceLostError` for a command that never will be done.
  bool poll(std::uint64_t sequence);
  /// Waits, and leaves a trap for `report_trap`.
  void settle(std::uint64_t sequence, Waiter waiter = Waiter::Application);
  /// For clean-up: a device that is lost counts as done with everything.
  bool try_poll(std::uint64_t sequence) noexcept;
  void try_settle(std::uint64_t sequence, Waiter waiter = Waiter::Application) noexcept;
  /// Of a lost device: why, and which kernels this queue had not finished.
  std::string describe_loss();
  /// The command that stands for all work so far. On a queue whose work has passed from a lost device to the fallback,
  /// that leaves out a loss which has been reported, or which has taken no command of the application's.
  std::uint64_t frontier() const;

  /// False if no command that is done has an unreported trap in it or before it, in any queue. Takes no lock.
  bool may_owe_report() const {
    return journals_.owes_report() || faults_.owes_report() || has_upstream_.load(std::memory_order_acquire);
  }
  /// For a command that is done: whether there is such a trap in it or before it.
  bool owes_report(std::uint64_t sequence);
  /// Takes over the traps of the commands that this queue is known to have waited for, and marks those as done.
  void collect_traps();
  /// Makes this queue owe the reports that `other` owes so far for its commands up to `sequence`.
  void inherit_traps(QueueState& other, std::uint64_t sequence);
  /// Throws `KernelError` for a trap up to a command that is done, unless some queue has reported it. The findings of
  /// checked mode count as a trap.
  void report_trap(std::uint64_t sequence, Interest interest = Interest::Point);
  /// The commands of a queue after one, and up to another.
  struct Stretch {
    std::shared_ptr<QueueState> queue;
    std::uint64_t after;
    std::uint64_t last;
  };
  /// Makes the latest command stand for these as a launch does for itself, and returns its number. It follows them.
  std::uint64_t stand_for(std::vector<Stretch> stretches);
  void wait(std::uint64_t sequence, Interest interest = Interest::Point);

  /// Keeps `object`, which holds `bytes`, until a command is done. Its destructor must not touch a queue or a buffer.
  /// First waits until what was retired earlier is within `kMostRetiredBytes`.
  void retire(std::uint64_t sequence, std::shared_ptr<const void> object, std::size_t bytes = 0);
  /// The same for memory of this device that no other queue uses.
  void retire(std::uint64_t sequence, Block block);
  /// Such a block, if one can serve the request, which this queue may use at once and others after `last_use`.
  Block take_retired(MemoryPool& pool, std::size_t bytes, std::uint64_t& last_use);
  std::size_t retired_bytes() const { return retired_bytes_.load(std::memory_order_relaxed); }
  void release_what_is_done() noexcept;
  /// Waits until all that was retired can go.
  void release_retired();

 private:
  struct Retired {
    std::uint64_t sequence;
    std::shared_ptr<const void> object;
    std::size_t bytes;
    Block block;
  };
  /// A kernel that may be running.
  struct Running {
    const bundle::Kernel* kernel;
    std::uint64_t sequence;
    std::shared_ptr<ModuleState> module;
  };
  /// Keeps the plugin's queue from going back to the pool. False if it has, when every command is done.
  class NativeUse {
   public:
    explicit NativeUse(QueueState& queue);
    NativeUse(const NativeUse&) = delete;
    NativeUse& operator=(const NativeUse&) = delete;
    ~NativeUse() {
      if (queue_ != nullptr) queue_->end_native_use();
    }
    explicit operator bool() const { return queue_ != nullptr; }

   private:
    QueueState* queue_;
  };
  struct Point {
    std::shared_ptr<QueueState> queue;  ///< Not a handle.
    std::uint64_t sequence;
  };
  /// A command of this queue that waits for another queue, whose traps up to there are not collected yet.
  struct Source {
    Point followed;
    std::uint64_t command;
  };
  struct Trap;
  struct SideQueues {
    std::mutex mutex;
    std::vector<std::shared_ptr<QueueState>> all;
  };
  struct Inherited {
    std::shared_ptr<Trap> trap;
    std::uint64_t command;  ///< The first of this queue that comes after the trap.
  };

  /// Calls `command(sequence)` with `mutex_` held. Returns 0 if that is `DC_UNSUPPORTED` and `is_optional`.
  template <class Command>
  std::uint64_t submit(std::string_view action, Command command, bool is_optional = false);
  /// Throws for a command that has failed, and releases `lock`.
  [[noreturn]] void refuse(std::unique_lock<std::mutex>& lock, dc_status status, std::string_view action);
  std::uint64_t submit_prefetch(const dc_binding& range, bool to_host);
  std::uint64_t submit_graph(std::span<const bundle::Kernel* const> trapping, const GraphSource& source);
  std::uint64_t submit_routine(const Routine& routine);
  std::uint64_t submit_native(const std::function<void(void*)>& enqueue);
  /// Null unless the kernel prints or is checked.
  std::unique_ptr<Journal> journal_for(const std::shared_ptr<ModuleState>& module, const bundle::Kernel& kernel,
                                       const LoadedKernel& loaded);
  /// `bindings` are the launch's, with room for that of `journal`, which may be null.
  std::uint64_t submit_launch(dc_launch& launch, std::span<dc_binding> bindings,
                              const std::shared_ptr<ModuleState>& module, const bundle::Kernel& kernel,
                              std::unique_ptr<Journal> journal);
  std::uint64_t fill_by_doubling(const dc_binding& to, std::span<const std::byte> pattern);
  template <class Describe, class Submit>
  Event run(std::span<const Operand> operands, std::span<dc_binding> bindings, Describe describe, Submit submit,
            std::span<const std::uint64_t> visits = {});
  Event launch_here(const BoundLaunch& launch);
  /// Calls `command` with this queue, and recovers from its failures, if need be with a queue of the fallback device.
  template <class Command>
  Event anywhere(std::span<const Operand> operands, Command command);
  void check_not_stopped() const;
  void keep(Retired retired);

  /// Reads the journals and faults first, so that a launch which is known to be done has printed, and its findings are
  /// owed.
  void advance(std::uint64_t done);
  /// A poll or a wait has failed.
  [[noreturn]] void lose_device();
  /// With `mutex_` held: "'a', 'b'", or empty.
  std::string running_kernels() const;

  void leave_native_if_idle() noexcept;
  void end_native_use() noexcept;

  /// The oldest source, unless its command comes after `done`. If there is none, lets go of what is finished.
  std::optional<Source> first_source(std::uint64_t done);
  std::vector<std::shared_ptr<Trap>> traps_up_to(std::uint64_t sequence);

  /// With `mutex_` held.
  void release_finished();
  /// Also forgets the traps that have been reported.
  void add_inherited(std::span<const std::shared_ptr<Trap>> traps, std::uint64_t command);
  /// Counts the queue's own traps and the reports of checked mode among the inherited traps.
  void adopt_reports();
  /// The first of the commands after one and up to another. Null if none has trapped.
  std::shared_ptr<Trap> own_trap(std::uint64_t after, std::uint64_t last) const;
  /// Of the launch, or of what the command stands for. Takes the locks itself.
  std::shared_ptr<Trap> trap_of(std::uint64_t sequence);
  /// Forgets the runs that have ended without a trap, and the oldest of a great many others. Likewise.
  void sift_graph_runs();

  const std::shared_ptr<Services> services_;
  const std::shared_ptr<Driver> driver_;
  /// Shared by the device's queues, and held while one collects traps. Taken after buffers' locks, before queues'.
  const std::shared_ptr<std::mutex> collecting_;
  const Role role_;
  const QueueOptions options_;
  const std::shared_ptr<QueuePool> pool_;
  std::weak_ptr<QueueState> self_;
  std::weak_ptr<QueueState> handle_;
  std::weak_ptr<QueueState> family_;  ///< Itself, or the queue that it is a side queue of.
  std::weak_ptr<Workspace> workspace_;
  std::weak_ptr<SideQueues> side_queues_;
  Journals journals_;
  Faults faults_{*pool_, *driver_};
  CommandTimer timer_;
  NativeQueue native_;
  dc_queue* const queue_ = native_.handle.get();
  const std::uint64_t number_ = native_.number;
  std::atomic<std::uint32_t> native_uses_ = 1;  ///< One is the queue's own, until `has_left_native_`.
  std::atomic<bool> has_left_native_ = false;
  std::atomic<bool> is_closed_ = false;
  std::atomic<std::uint64_t> submitted_ = native_.commands;
  std::atomic<std::uint64_t> done_ = native_.commands;
  std::atomic<std::uint64_t> last_command_ = 0;  ///< Of the application's, as against transfers made for one.
  std::atomic<bool> loss_reported_ = false;
  std::atomic<bool> is_observed_ = false;  ///< Instruments have heard of a command, and so hear of its waits.
  std::once_flag watched_;
  std::shared_ptr<Completions> completions_;

  std::mutex mutex_;  ///< Over submission, and changes to the members below.
  std::vector<Running> running_;
  std::vector<Retired> retired_;
  std::atomic<std::size_t> retired_bytes_ = 0;
  std::list<Source> sources_;  ///< Oldest first.
  std::vector<Inherited> inherited_;
  std::atomic<bool> has_upstream_ = false;      ///< There is a source or an inherited trap.
  std::list<std::shared_ptr<Trap>> own_traps_;  ///< The latest, oldest first, reported or not.
  /// Runs of graphs that may have trapped, by their last commands. The queues are no handles, and null for this one.
  std::map<std::uint64_t, std::vector<Stretch>> graph_runs_;
  std::uint64_t graph_run_count_ = 0;
  std::uint64_t sifted_ = 0;               ///< The runs before this command are known to have trapped.
  std::atomic<bool> has_trapped_ = false;  ///< Or has run such a graph.
};

}  // namespace dc::detail
