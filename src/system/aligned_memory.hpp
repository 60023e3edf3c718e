#pragma once

#include <cstddef>
#include <cstdlib>
#include <limits>
#include <memory>

namespace dc::system {

struct FreeAligned {
  void operator()(std::byte* /*start*/) const { std::free(block); }

  void* block = nullptr;
};

using AlignedMemory = std::unique_ptr<std::byte, FreeAligned>;

/// Null if there is no room. `alignment` is a power of two, and no less than a pointer's.
///
/// Before glibc 2.38, `aligned_alloc` asks for more than it keeps, and gives the ends to small objects. The hole that a
/// freed block leaves between them is too small for the next of its size, so the heap grows though nothing leaks.
inline AlignedMemory allocate_aligned(std::size_t bytes, std::size_t alignment) {
  if (bytes > std::numeric_limits<std::size_t>::max() - alignment) return nullptr;
  void* start = nullptr;
#ifdef __SANITIZE_ADDRESS__  // Room to spare would hide small overruns.
  if (posix_memalign(&start, alignment, bytes) != 0) return nullptr;
  return {static_cast<std::byte*>(start), FreeAligned{start}};
#else
  std::size_t room = bytes + alignment;
  void* const block = start = std::malloc(room);
  if (block == nullptr) return nullptr;
  return {static_cast<std::byte*>(std::align(alignment, bytes, start, room)), FreeAligned{block}};
#endif
}

}  // namespace dc::system
