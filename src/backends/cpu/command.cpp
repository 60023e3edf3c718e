#include "cpu/command.hpp"

#include <algorithm>
#include <cstring>

#include "cpu/checker/checker.hpp"
#include "cpu/threads.hpp"

namespace dc::cpu {
namespace {

constexpr std::size_t kChunkBytes = 1 << 20;
constexpr std::int64_t kSmallBatchItems = 4096;

}  // namespace

dc_cpu_launch describe_launch(const dc_launch& launch, void* const* bindings, const void* scalars) {
  dc_cpu_launch described{{}, {}, {}, bindings, scalars, launch.fault, launch.tag, launch.shared_bytes};
  for (int axis = 0; axis < 3; ++axis) {
    described.grid_size[axis] = launch.grid_size[axis];
    described.group_size[axis] = launch.group_size[axis];
    described.group_count[axis] = steps_in(launch.grid_size[axis], launch.group_size[axis]);
  }
  return described;
}

void Command::set_launch(const dc_launch& launch) {
  kind_ = Kind::Launch;
  entry_ = reinterpret_cast<dc_cpu_entry>(launch.kernel);
  keep(launch.scalars, launch.scalar_size);
  bindings_.resize(launch.binding_count);
  std::transform(launch.bindings, launch.bindings + launch.binding_count, bindings_.begin(), address);
  launch_ = describe_launch(launch, bindings_.data(), data_.data());
  if (launch.checked != 0) {
    kind_ = Kind::CheckedLaunch;
    checked_bindings_.assign(launch.bindings, launch.bindings + launch.binding_count);
    std::ranges::copy(launch.grid_offset, checked_part_.begin);
    std::ranges::copy(launch.grid_end, checked_part_.end);
    chunks_ = 1;
    return;
  }
  tiling_ = Tiling{launch, thread_count()};
  chunks_ = tiling_.count();
}

void Command::set_copy(const void* from, void* to, std::size_t bytes) {
  kind_ = Kind::Copy;
  from_ = static_cast<const std::byte*>(from);
  to_ = static_cast<std::byte*>(to);
  bytes_ = bytes;
  chunk_bytes_ = kChunkBytes;
  chunks_ = steps_in(bytes_, chunk_bytes_);
}

void Command::set_fill(std::byte* to, std::size_t bytes, std::span<const std::byte> pattern) {
  kind_ = Kind::Fill;
  keep(pattern.data(), pattern.size());
  pattern_size_ = pattern.size();
  to_ = to;
  bytes_ = bytes;
  chunk_bytes_ = steps_in(kChunkBytes, pattern_size_) * pattern_size_;
  chunks_ = steps_in(bytes_, chunk_bytes_);
}

void Command::set_timestamp(Clock::time_point* timestamp) {
  kind_ = Kind::Timestamp;
  timestamp_ = timestamp;
  chunks_ = 1;
}

void Command::set_call(std::function<void()> call) {
  kind_ = Kind::Call;
  call_ = std::move(call);
  chunks_ = 1;
}

void Command::set_nothing() {
  kind_ = Kind::Nothing;
  chunks_ = 1;
}

void Command::set_follow(std::shared_ptr<Queue> other, std::uint64_t sequence) {
  kind_ = Kind::Follow;
  followed = std::move(other);
  followed_sequence = sequence;
  chunks_ = 0;
}

std::int64_t Command::small_batch() const {
  return kind_ == Kind::Launch ? std::max<std::int64_t>(kSmallBatchItems / tiling_.items_in_a_box(), 1) : 1;
}

void Command::run(std::int64_t first, std::int64_t count) const {
  if (kind_ == Kind::Launch) {
    const DefaultFloatMode mode;
    for (std::int64_t index = first; index < first + count; ++index) {
      const dc_cpu_box box = tiling_.box(index);
      entry_(&launch_, &box);
    }
  } else if (kind_ == Kind::CheckedLaunch) {
    const DefaultFloatMode mode;
    run_checked(entry_, launch_, checked_part_, checked_bindings_);
  } else if (kind_ == Kind::Timestamp) {
    *timestamp_ = Clock::now();
  } else if (kind_ == Kind::Call) {
    const DefaultFloatMode mode;
    call_();
  } else if (kind_ != Kind::Nothing) {
    const std::size_t offset = first * chunk_bytes_;
    const std::size_t bytes = std::min<std::size_t>(count * chunk_bytes_, bytes_ - offset);
    if (kind_ == Kind::Copy) {
      std::memcpy(to_ + offset, from_ + offset, bytes);
    } else {
      fill(to_ + offset, bytes);
    }
  }
}

void Command::keep(const void* bytes, std::size_t size) {
  data_.resize(size / sizeof(Block) + 1);
  std::memcpy(data_.data(), bytes, size);
}

void Command::fill(std::byte* to, std::size_t bytes) const {
  if (pattern_size_ == 1) {
    std::memset(to, static_cast<int>(data_[0].bytes[0]), bytes);
    return;
  }
  // The start of the range is the source of the rest. It doubles until it is as long as stays in the first cache.
  constexpr std::size_t kLongestSource = 8 << 10;
  std::memcpy(to, data_.data(), pattern_size_);
  for (std::size_t filled = pattern_size_, source = filled; filled < bytes;) {
    const std::size_t length = std::min(source, bytes - filled);
    std::memcpy(to + filled, to, length);
    filled += length;
    if (source < kLongestSource) source = filled;
  }
}

}  // namespace dc::cpu
