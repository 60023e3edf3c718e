#include "runtime/memory/pool.hpp"

#include <algorithm>
#include <bit>
#include <map>
#include <system_error>

#include "runtime/instruments/observation.hpp"
#include "runtime/instruments/roster.hpp"

namespace dc::detail {
namespace {

constexpr std::size_t kSmallest = 256;

std::size_t class_of(std::size_t bytes) { return std::bit_width((std::max<std::size_t>(bytes, 1) - 1) / kSmallest); }

std::size_t capacity_for(std::size_t bytes) {
  const std::size_t step = std::max(kSmallest, (kSmallest << class_of(bytes)) / 16);
  return (bytes + step - 1) / step * step;
}

std::atomic<std::uint64_t>& bytes_in_use_of(const std::string& name) {
  struct Totals {
    std::mutex mutex;
    std::map<std::string, std::atomic<std::uint64_t>> by_name;
  };
  Totals& totals = PerProcess<Totals>::get();
  const std::lock_guard lock{totals.mutex};
  return totals.by_name[name];
}

}  // namespace

Block::~Block() {
  if (pool_) pool_->give_back(*this);
}

void Block::swap(Block& other) noexcept {
  pool_.swap(other.pool_);
  std::swap(handle_, other.handle_);
  std::swap(capacity_, other.capacity_);
  std::swap(requested_, other.requested_);
  std::swap(is_fresh_, other.is_fresh_);
}

std::shared_ptr<MemoryPool> MemoryPool::create(std::unique_ptr<Source> source, std::string name,
                                               const PoolOptions& options, Log log) {
  auto pool = std::make_shared<MemoryPool>(std::move(source), std::move(name), options, std::move(log));
  Roster<MemoryPool>::add(pool);
  return pool;
}

MemoryPool::MemoryPool(std::unique_ptr<Source> source, std::string name, const PoolOptions& options, Log log)
    : source_(std::move(source)),
      name_(std::move(name)),
      options_(options),
      log_(std::move(log)),
      in_use_(bytes_in_use_of(name_)),
      classes_(options.enabled ? options.size_classes : 0) {}

MemoryPool::~MemoryPool() {
  if (fork_guard_.inherited()) return;
  if (timer_) background::cancel(*timer_);
  for (const std::vector<Idle>& blocks : classes_) {
    for (const Idle& idle : blocks) source_->release(idle.handle);
  }
}

bool MemoryPool::keeps(std::size_t bytes) const {
  return class_of(bytes) < classes_.size() && bytes <= options_.max_bytes;
}

Block MemoryPool::hand_out(void* handle, std::size_t capacity, std::size_t bytes) {
  Block block;
  block.pool_ = shared_from_this();
  block.handle_ = handle;
  block.capacity_ = capacity;
  block.requested_ = bytes;
  ++statistics_.active_blocks;
  statistics_.active_bytes += capacity;
  in_use_ += capacity;
  statistics_.requested_bytes += bytes;
  statistics_.peak_active_bytes = std::max(statistics_.peak_active_bytes, statistics_.active_bytes);
  return block;
}

void MemoryPool::unlock_and_tell(std::unique_lock<std::mutex>& lock, Activity::Kind kind, std::size_t bytes) const {
  const std::uint64_t in_use = in_use_;
  lock.unlock();
  observe([&] {
    return Activity{.kind = kind, .device = name_, .detail = "pool", .bytes = bytes, .bytes_in_use = in_use};
  });
}

Block MemoryPool::take(std::size_t bytes) {
  if (!keeps(bytes)) return {};
  std::unique_lock lock{mutex_};
  std::vector<Idle>& blocks = classes_[class_of(bytes)];
  const auto found =
      std::find_if(blocks.rbegin(), blocks.rend(), [&](const Idle& idle) { return idle.capacity >= bytes; });
  if (found == blocks.rend()) return {};
  const Idle idle = *found;
  blocks.erase(std::next(found).base());
  ++statistics_.hits;
  --statistics_.pooled_blocks;
  statistics_.pooled_bytes -= idle.capacity;
  Block block = hand_out(idle.handle, idle.capacity, bytes);
  unlock_and_tell(lock, Activity::Kind::Allocation, bytes);
  return block;
}

Block MemoryPool::allocate(std::size_t bytes) {
  Observation seen{[&] { return describe_allocation(name_, "new", bytes); }};
  std::size_t capacity = keeps(bytes) && keeps(capacity_for(bytes)) ? capacity_for(bytes) : bytes;
  void* handle = source_->allocate(capacity);
  if (handle == nullptr) {
    trim();
    handle = source_->allocate(capacity = bytes);
  }
  if (Activity* activity = seen.activity()) activity->has_failed = handle == nullptr;
  if (handle == nullptr) return {};
  log_(LogComponent::Memory, LogLevel::Debug, "allocated ", capacity, " bytes on ", label());
  const std::lock_guard lock{mutex_};
  ++statistics_.misses;
  Block block = hand_out(handle, capacity, bytes);
  block.is_fresh_ = true;
  if (Activity* activity = seen.activity()) activity->bytes_in_use = in_use_;
  return block;
}

bool MemoryPool::pass_on(Block& block, std::size_t bytes) {
  if (block.pool_.get() != this || block.capacity_ < bytes || class_of(block.capacity_) != class_of(bytes) ||
      !keeps(block.capacity_)) {
    return false;
  }
  std::unique_lock lock{mutex_};
  ++statistics_.hits;
  statistics_.requested_bytes += bytes - std::exchange(block.requested_, bytes);
  block.is_fresh_ = false;
  unlock_and_tell(lock, Activity::Kind::Allocation, bytes);
  return true;
}

void MemoryPool::give_back(Block& block) noexcept {
  if (fork_guard_.inherited()) return;
  std::unique_lock lock{mutex_};
  --statistics_.active_blocks;
  statistics_.active_bytes -= block.capacity_;
  in_use_ -= block.capacity_;
  statistics_.requested_bytes -= block.requested_;
  bool is_kept = keeps(block.capacity_);
  try {
    if (is_kept) classes_[class_of(block.capacity_)].push_back({block.handle_, block.capacity_, Clock::now()});
  } catch (const std::bad_alloc&) {
    is_kept = false;
  }
  if (!is_kept) {
    unlock_and_tell(lock, Activity::Kind::Release, block.requested_);
    return source_->release(block.handle_);
  }
  ++statistics_.pooled_blocks;
  statistics_.pooled_bytes += block.capacity_;
  if (!timer_) set_timer();
  const bool is_too_full = statistics_.pooled_bytes > options_.max_bytes;
  unlock_and_tell(lock, Activity::Kind::Release, block.requested_);
  if (is_too_full) release(options_.max_bytes, Clock::time_point::min());
}

std::vector<MemoryPool::Idle>* MemoryPool::oldest() {
  std::vector<Idle>* found = nullptr;
  for (std::vector<Idle>& blocks : classes_) {
    if (!blocks.empty() && (found == nullptr || blocks.front().since < found->front().since)) found = &blocks;
  }
  return found;
}

std::uint64_t MemoryPool::release(std::uint64_t keep_bytes, Clock::time_point cutoff) noexcept {
  std::uint64_t released = 0;
  while (true) {
    std::unique_lock lock{mutex_};
    std::vector<Idle>* blocks = oldest();
    if (blocks == nullptr || (statistics_.pooled_bytes <= keep_bytes && blocks->front().since >= cutoff)) break;
    const Idle idle = blocks->front();
    blocks->erase(blocks->begin());
    --statistics_.pooled_blocks;
    statistics_.pooled_bytes -= idle.capacity;
    lock.unlock();  // A driver may wait for its whole device.
    source_->release(idle.handle);
    released += idle.capacity;
  }
  if (released != 0) log_(LogComponent::Memory, LogLevel::Debug, "released ", released, " pooled bytes of ", label());
  return released;
}

std::uint64_t MemoryPool::trim(std::uint64_t keep_bytes) {
  fork_guard_.check();
  return release(keep_bytes, Clock::time_point::min());
}

void MemoryPool::set_timer() noexcept {
  timer_.reset();
  const std::vector<Idle>* blocks = options_.retention.count() != 0 ? oldest() : nullptr;
  if (blocks == nullptr) return;
  using Seconds = std::chrono::duration<double>;
  try {
    timer_ = background::post(
        [weak = weak_from_this()] {
          if (background::is_exiting()) return;
          if (const auto pool = weak.lock()) pool->expire();
        },
        Seconds{options_.retention} - (Clock::now() - blocks->front().since));
  } catch (const std::exception& error) {
    log_(LogComponent::Memory, LogLevel::Warning, "pooled memory of ", label(), " cannot expire yet: ", error.what());
  }
}

void MemoryPool::expire() {
  release(options_.max_bytes,
          Clock::now() - std::min<std::chrono::milliseconds>(options_.retention, std::chrono::years{10}));
  const std::lock_guard lock{mutex_};
  set_timer();
}

PoolStatistics MemoryPool::statistics() {
  fork_guard_.check();
  const std::lock_guard lock{mutex_};
  return statistics_;
}

}  // namespace dc::detail
