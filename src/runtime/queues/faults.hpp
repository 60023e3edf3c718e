#pragma once

#include <dotcompute/code_abi.h>
#include <dotcompute/error.hpp>

#include <atomic>
#include <cstdint>
#include <memory>
#include <mutex>
#include <string>
#include <vector>

#include "runtime/queues/queue_pool.hpp"

namespace dc::bundle {
struct Kernel;
}  // namespace dc::bundle

namespace dc::detail {

/// What a record that is claimed says.
KernelError describe_fault(const dc_fault& fault, const bundle::Kernel& kernel, const std::string& device);

/// The fault records of one queue's launches. Each launch that can trap has its own, so no trap hides another.
class Faults {
 public:
  struct Owed {
    KernelError error;
    std::uint64_t sequence;
  };
  struct GiveBack {
    void operator()(dc_fault* fault) const {
      if (pool != nullptr) pool->give_back(fault);
    }

    QueuePool* pool;
  };
  using Record = std::unique_ptr<dc_fault, GiveBack>;

  /// Both outlive it.
  Faults(QueuePool& pool, const Driver& driver) : pool_(pool), driver_(driver) {}
  Faults(const Faults&) = delete;
  Faults& operator=(const Faults&) = delete;
  ~Faults();

  /// Null if the kernel cannot trap.
  Record take(const bundle::Kernel& kernel);
  /// Just before the launch. `kernel` must last until that has been read.
  void begin(Record record, std::uint64_t sequence, const bundle::Kernel& kernel);
  /// The launch of the last `begin` has failed.
  void cancel();
  std::size_t unread() const { return unread_count_.load(std::memory_order_acquire); }

  /// Keeps the traps of the launches up to `done`.
  void read(std::uint64_t done) {
    if (unread() != 0) read_unread(done);
  }
  bool owes_report() const { return owes_report_.load(std::memory_order_acquire); }
  /// `owes_report` stays true until `adopt` has returned.
  template <class Adopt>
  void hand_over(Adopt adopt) {
    if (!owes_report()) return;
    const std::lock_guard lock{mutex_};
    for (const Owed& owed : owed_) adopt(owed);
    owed_.clear();
    owes_report_.store(false, std::memory_order_release);
  }

 private:
  struct Unread {
    Record record;
    std::uint64_t sequence;
    const bundle::Kernel* kernel;
  };

  void read_unread(std::uint64_t done);

  QueuePool& pool_;
  const Driver& driver_;
  std::atomic<std::size_t> unread_count_ = 0;
  std::atomic<bool> owes_report_ = false;

  std::mutex mutex_;
  std::vector<Unread> unread_;  ///< Oldest first.
  std::vector<Owed> owed_;
};

}  // namespace dc::detail
