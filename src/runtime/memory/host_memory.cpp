#include "runtime/memory/host_memory.hpp"

#include <sys/mman.h>
#include <unistd.h>

#include <atomic>
#include <cstdint>

#include "runtime/instruments/observation.hpp"
#include "runtime/text.hpp"
#include "system/aligned_memory.hpp"
#include "system/machine.hpp"

namespace dc::detail {
namespace {

constexpr std::size_t kHugePage = 2 << 20;

constexpr std::size_t round_up(std::size_t value, std::size_t step) { return (value + step - 1) / step * step; }

/// Blocks that all began on a huge page would have their i-th elements compete for one cache set.
std::size_t next_stagger() {
  static std::atomic<std::size_t> count = 0;
  return count++ % 8 * (4096 + 8 * kHostAlignment);
}

HostMemory map_pages(std::size_t bytes, std::size_t stagger) {
  const std::size_t size = stagger + bytes + kHugePage;
  void* mapping = mmap(nullptr, size, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
  if (mapping == MAP_FAILED) return nullptr;
  auto* start = reinterpret_cast<std::byte*>(round_up(reinterpret_cast<std::uintptr_t>(mapping), kHugePage));
  system::prefer_huge_pages(start, stagger + bytes);
  return {start + stagger, FreeHostMemory{mapping, size}};
}

HostMemory try_allocate(std::size_t bytes) {
  if (bytes >= kHugePage) return map_pages(bytes, next_stagger());
  system::AlignedMemory memory = system::allocate_aligned(round_up(bytes, kHostAlignment), kHostAlignment);
  const FreeHostMemory deleter{memory.get_deleter().block};
  return {memory.release(), deleter};
}

[[noreturn]] void refuse(std::size_t bytes, const std::string& owner) {
  const std::uint64_t available = system::free_memory_bytes();
  const std::string message =
      text("cannot allocate ", bytes, " bytes of host memory for ", owner, "; ", available, " bytes are available");
  observe_incident(Activity::Kind::Failure, kHost, "memory", message);
  throw HostFullError{message, bytes, available};
}

class HostSource final : public MemoryPool::Source {
  void* allocate(std::size_t bytes) override {
    HostMemory memory = try_allocate(bytes);
    return memory ? new HostMemory{std::move(memory)} : nullptr;
  }
  void release(void* handle) noexcept override { delete static_cast<HostMemory*>(handle); }
};

const HostMemory& memory_of(const Block& block) { return *static_cast<const HostMemory*>(block.handle()); }

}  // namespace

void FreeHostMemory::operator()(std::byte* data) const {
  if (mapping_size != 0) {
    munmap(block, mapping_size);
  } else {
    system::FreeAligned{block}(data);
  }
}

HostMemory allocate_host_memory(std::size_t bytes, const std::string& owner) {
  HostMemory memory = try_allocate(bytes);
  if (!memory) refuse(bytes, owner);
  return memory;
}

HostMemory allocate_host_pages(std::size_t& bytes, const std::string& owner) {
  bytes = round_up(bytes, sysconf(_SC_PAGESIZE));
  HostMemory memory = map_pages(bytes, 0);
  if (!memory) refuse(bytes, owner);
  return memory;
}

std::shared_ptr<MemoryPool> make_host_pool(const PoolOptions& options, const Log& log) {
  return MemoryPool::create(std::make_unique<HostSource>(), std::string{kHost}, options, log);
}

Block take_host_block(MemoryPool& pool, std::size_t bytes, const std::string& owner) {
  Block block = pool.take(bytes);
  if (!block) block = pool.allocate(bytes);
  if (!block) refuse(bytes, owner);
  return block;
}

std::byte* host_address(const Block& block) { return memory_of(block).get(); }

bool starts_as_zeros(const Block& block) {
  return block.is_fresh() && memory_of(block).get_deleter().mapping_size != 0;
}

}  // namespace dc::detail
