#pragma once

#include <dotcompute/plugin.h>

#include <atomic>
#include <cstdint>
#include <memory>
#include <mutex>
#include <span>
#include <string_view>
#include <vector>

#include "runtime/driver.hpp"
#include "runtime/recorder_state.hpp"

namespace dc::bundle {
struct Kernel;
}  // namespace dc::bundle

namespace dc::detail {

/// What a `Queue` refers to: a plugin's queue, with its commands numbered from 1.
class QueueState final : public RecorderState, public std::enable_shared_from_this<QueueState> {
 public:
  explicit QueueState(std::shared_ptr<DeviceState> device);
  /// Waits for the work.
  ~QueueState() override;

  /// Commands on buffers, which they bring to the device and keep in order. See queue_commands.cpp.
  Event launch(const BoundLaunch& launch) override;
  Event copy(Operand from, Operand to) override;
  Event fill(Operand to, std::span<const std::byte> element) override;
  Event upload(const std::byte* from, Operand to) override;
  Event download(Operand from, std::byte* to) override;

  /// Commands on device memory. Each returns its number.
  std::uint64_t submit_copy(const dc_binding& from, const dc_binding& to);
  std::uint64_t submit_fill(const dc_binding& to, std::span<const std::byte> pattern);
  std::uint64_t submit_upload(const std::byte* from, const dc_binding& to);
  std::uint64_t submit_download(const dc_binding& from, std::byte* to);
  std::uint64_t submit_timestamp(std::shared_ptr<dc_timestamp>& timestamp);
  /// Holds later commands until one of `other` is done: on the device if it is the same one, else by waiting now.
  void follow(QueueState& other, std::uint64_t sequence);

  const Driver& driver() const { return *driver_; }
  std::uint64_t submitted() const { return submitted_.load(std::memory_order_acquire); }
  /// Asks nobody, so it may lag behind.
  bool is_done(std::uint64_t sequence) const { return done_.load(std::memory_order_acquire) >= sequence; }
  bool poll(std::uint64_t sequence);
  /// Waits, and leaves a trap for `report_fault`.
  void settle(std::uint64_t sequence);
  /// For clean-up: a device that has failed counts as done with everything.
  bool try_poll(std::uint64_t sequence) noexcept;
  void try_settle(std::uint64_t sequence) noexcept;

  bool has_fault() const { return __atomic_load_n(&fault_->claimed, __ATOMIC_ACQUIRE) != 0; }
  /// Throws `KernelError` if an item has trapped since the last time.
  void report_fault();
  void wait(std::uint64_t sequence) {
    settle(sequence);
    report_fault();
  }

  /// Keeps `object` until a command is done. Its destructor must not touch a queue or a buffer.
  void retire(std::uint64_t sequence, std::shared_ptr<const void> object);
  /// Waits until all that was retired can go.
  void release_retired();

 private:
  struct Retired {
    std::uint64_t sequence;
    std::shared_ptr<const void> object;
  };
  /// A kernel that may be running, or whose trap has not been reported. Its address is the launch's tag.
  struct Running {
    const bundle::Kernel* kernel;
    std::uint64_t sequence;
    std::shared_ptr<ModuleState> module;
  };
  struct Followed {
    std::uint64_t queue;
    std::uint64_t sequence;
  };

  template <class Command>
  std::uint64_t submit(std::string_view action, Command command);
  std::uint64_t submit_launch(dc_launch& launch, const std::shared_ptr<ModuleState>& module,
                              const bundle::Kernel& kernel);
  std::uint64_t fill_by_doubling(const dc_binding& to, std::span<const std::byte> pattern);
  template <class Describe, class Submit>
  Event run(std::span<const Operand> operands, std::span<dc_binding> bindings, Describe describe, Submit submit);

  void advance(std::uint64_t done);
  /// With `mutex_` held.
  void release_finished();
  [[noreturn]] void fail(dc_status status);

  const std::shared_ptr<Driver> driver_;
  const std::uint64_t id_;
  dc_fault* fault_ = nullptr;
  Owned<dc_queue> queue_;
  std::atomic<std::uint64_t> submitted_ = 0;
  std::atomic<std::uint64_t> done_ = 0;

  std::mutex mutex_;  ///< Over submission, and the members below.
  std::vector<Running> running_;
  std::vector<Retired> retired_;
  std::vector<Followed> followed_;
};

}  // namespace dc::detail
