#include "runtime/host_memory.hpp"

#include <dotcompute/error.hpp>

#include <sys/mman.h>
#include <unistd.h>

#include <atomic>
#include <cstdint>
#include <cstdlib>

#include "runtime/text.hpp"

namespace dc::detail {
namespace {

constexpr std::size_t kHugePage = 2 << 20;

constexpr std::size_t round_up(std::size_t value, std::size_t step) { return (value + step - 1) / step * step; }

/// Blocks that all began on a huge page would have their i-th elements compete for one cache set.
std::size_t next_stagger() {
  static std::atomic<std::size_t> count = 0;
  return count++ % 8 * (4096 + 8 * kHostAlignment);
}

HostMemory map_pages(std::size_t bytes) {
  const std::size_t stagger = next_stagger();
  const std::size_t size = stagger + bytes + kHugePage;
  void* mapping = mmap(nullptr, size, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
  if (mapping == MAP_FAILED) return nullptr;
  auto* start = reinterpret_cast<std::byte*>(round_up(reinterpret_cast<std::uintptr_t>(mapping), kHugePage));
  madvise(start, stagger + bytes, MADV_HUGEPAGE);
  return {start + stagger, FreeHostMemory{static_cast<std::byte*>(mapping), size}};
}

}  // namespace

void FreeHostMemory::operator()(std::byte* data) const {
  if (mapping != nullptr) {
    munmap(mapping, mapping_size);
  } else {
    std::free(data);
  }
}

HostMemory allocate_host_memory(std::size_t bytes, const std::string& owner) {
  HostMemory memory =
      bytes >= kHugePage
          ? map_pages(bytes)
          : HostMemory{static_cast<std::byte*>(std::aligned_alloc(kHostAlignment, round_up(bytes, kHostAlignment)))};
  if (memory) return memory;
  const auto available = static_cast<std::uint64_t>(sysconf(_SC_AVPHYS_PAGES)) * sysconf(_SC_PAGESIZE);
  throw OutOfMemoryError{
      text("cannot allocate ", bytes, " bytes of host memory for ", owner, "; ", available, " bytes are available"),
      bytes, available};
}

}  // namespace dc::detail
