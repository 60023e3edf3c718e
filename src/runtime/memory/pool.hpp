#pragma once

#include <dotcompute/instrument.hpp>
#include <dotcompute/options.hpp>
#include <dotcompute/statistics.hpp>

#include <atomic>
#include <cstddef>
#include <memory>
#include <mutex>
#include <optional>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "runtime/background.hpp"
#include "runtime/fork_guard.hpp"
#include "runtime/log.hpp"

namespace dc::detail {

class MemoryPool;

/// The name of the host's memory, beside the ids of devices.
inline constexpr std::string_view kHost = "host";

/// Memory that goes back to its pool when it is dropped. No unfinished work may use it by then.
class Block {
 public:
  Block() = default;
  Block(Block&& other) noexcept { swap(other); }
  Block& operator=(Block other) noexcept {
    swap(other);
    return *this;
  }
  ~Block();

  explicit operator bool() const { return pool_ != nullptr; }
  /// What the pool's source gave.
  void* handle() const { return handle_; }
  std::size_t capacity() const { return capacity_; }
  /// Whether it comes straight from the source.
  bool is_fresh() const { return is_fresh_; }

 private:
  friend class MemoryPool;

  void swap(Block& other) noexcept;

  std::shared_ptr<MemoryPool> pool_;
  void* handle_ = nullptr;
  std::size_t capacity_ = 0;
  std::size_t requested_ = 0;
  bool is_fresh_ = false;
};

/// Keeps freed blocks of one memory for reuse.
///
/// A request takes the most recent block of its size class that is large enough, so it never gets twice its size. A new
/// block is rounded up by at most an eighth, not to the top of its class, which would halve what a device can hold.
class MemoryPool : public std::enable_shared_from_this<MemoryPool> {
 public:
  class Source {
   public:
    virtual ~Source() = default;
    /// Null if the memory is full.
    virtual void* allocate(std::size_t bytes) = 0;
    virtual void release(void* handle) noexcept = 0;
  };

  /// Makes one, and adds it to its roster.
  static std::shared_ptr<MemoryPool> create(std::unique_ptr<Source> source, std::string name,
                                            const PoolOptions& options, Log log);
  MemoryPool(std::unique_ptr<Source> source, std::string name, const PoolOptions& options, Log log);
  MemoryPool(const MemoryPool&) = delete;
  MemoryPool& operator=(const MemoryPool&) = delete;
  ~MemoryPool();

  /// A pooled block, or an empty one.
  Block take(std::size_t bytes);
  /// From the source. If that is full, trims the pool and asks for no more than `bytes`; if it still is, empty.
  Block allocate(std::size_t bytes);
  /// Whether a block that is not yet back could serve a request. If so, it counts as taken for it.
  bool pass_on(Block& block, std::size_t bytes);

  /// Whether a block of this size is kept when it comes back.
  bool keeps(std::size_t bytes) const;
  std::uint64_t trim(std::uint64_t keep_bytes = 0);
  PoolStatistics statistics();
  const std::string& name() const { return name_; }

 private:
  friend class Block;
  using Clock = background::Clock;

  struct Idle {
    void* handle;
    std::size_t capacity;
    Clock::time_point since;
  };

  void give_back(Block& block) noexcept;
  /// Releases the oldest blocks while there are more than `keep_bytes`, or they came back before `cutoff`.
  std::uint64_t release(std::uint64_t keep_bytes, Clock::time_point cutoff) noexcept;
  void expire();
  /// Releases `lock`, and tells the instruments that a block has come from the pool, or gone back.
  void unlock_and_tell(std::unique_lock<std::mutex>& lock, Activity::Kind kind, std::size_t bytes) const;
  /// For the log.
  std::string_view label() const { return name_ == kHost ? "the host" : std::string_view{name_}; }

  /// These need `mutex_`.
  Block hand_out(void* handle, std::size_t capacity, std::size_t bytes);
  /// The class whose first block has waited longest, or null.
  std::vector<Idle>* oldest();
  void set_timer() noexcept;

  const std::unique_ptr<Source> source_;
  const std::string name_;
  const PoolOptions options_;
  const Log log_;
  const ForkGuard fork_guard_;
  std::atomic<std::uint64_t>& in_use_;  ///< Active bytes of all pools of this name.

  std::mutex mutex_;
  std::vector<std::vector<Idle>> classes_;  ///< Each oldest first.
  PoolStatistics statistics_;
  std::optional<background::Ticket> timer_;
};

}  // namespace dc::detail
