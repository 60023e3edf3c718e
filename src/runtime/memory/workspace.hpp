#pragma once

#include <dotcompute/buffer.hpp>

#include <cstdint>
#include <memory>
#include <mutex>
#include <optional>
#include <vector>

#include "runtime/background.hpp"

namespace dc::detail {

class DeviceState;

/// The large scratch buffers of one queue. A pool keeps no block of a gigabyte, and dropping a busy one may wait, so
/// the buffers themselves are kept and handed out again. They go as pooled blocks do, and with the queue's last copy.
///
/// Buffers hold their queues, so it is the application's `Queue` that owns this, and not the queue's state.
class Workspace {
 public:
  explicit Workspace(std::shared_ptr<DeviceState> device) : device_(std::move(device)) {}
  Workspace(const Workspace&) = delete;
  Workspace& operator=(const Workspace&) = delete;
  ~Workspace();

  /// Its contents are unspecified. It is free again when the last copy of the region goes.
  static Region take(const std::shared_ptr<Workspace>& self, std::size_t bytes);
  /// Drops the free buffers that were last taken before `cutoff`, and returns their bytes. No buffer may be locked.
  std::uint64_t release(background::Clock::time_point cutoff = background::Clock::time_point::max());

 private:
  struct Kept {
    Region region;
    background::Clock::time_point taken;

    bool is_free() const { return region.storage.use_count() == 1; }
  };

  /// These need `mutex_`.
  Kept& find_or_add(std::size_t bytes, std::vector<Kept>& dropped);
  void set_timer();

  const std::shared_ptr<DeviceState> device_;
  std::mutex mutex_;
  std::vector<Kept> kept_;
  std::weak_ptr<Workspace> self_;  ///< Set once it has had a buffer.
  std::optional<background::Ticket> timer_;
};

/// Those of one device that have had a buffer.
class Workspaces {
 public:
  void add(std::weak_ptr<Workspace> workspace);
  std::uint64_t release();

 private:
  std::mutex mutex_;
  std::vector<std::weak_ptr<Workspace>> all_;
};

}  // namespace dc::detail
