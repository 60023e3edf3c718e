#include "array.hpp"

#include <sys/mman.h>

#include <atomic>
#include <cstdint>
#include <cstring>
#include <new>

namespace bench {

Array::Array(std::size_t size) : size_(size) {
  constexpr std::size_t kHugePage = 2 << 20;
  static std::atomic<std::size_t> count = 0;
  // Arrays that all began on a huge page would have their i-th elements compete for one cache set.
  const std::size_t stagger = count++ % 8 * (4096 + 512);
  const std::size_t length = stagger + size_bytes() + kHugePage;
  void* mapping = mmap(nullptr, length, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
  if (mapping == MAP_FAILED) throw std::bad_alloc{};
  std::byte* start = static_cast<std::byte*>(mapping) + -reinterpret_cast<std::uintptr_t>(mapping) % kHugePage;
  madvise(start, stagger + size_bytes(), MADV_HUGEPAGE);
  memory_ = {start + stagger, [=](void*) { munmap(mapping, length); }};
}

Array Array::clone() const {
  Array other{size_};
  std::memcpy(other.data(), data(), size_bytes());
  return other;
}

void Array::clear() const { std::memset(data(), 0, size_bytes()); }

}  // namespace bench
