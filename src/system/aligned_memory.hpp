#pragma once

#include <cstddef>
#include <cstdint>
#include <cstdio>
#include <cstdlib>
#include <cstring>
#include <limits>
#include <memory>

namespace dc::system {

/// Stands just before the memory, where an index of -1 would otherwise spoil only padding and go unnoticed.
inline constexpr std::uint64_t kFrontMark = 0xd9c3'a7e5'b1f7'8d9b;

struct FreeAligned {
  /// Ends the process if the mark is gone, as the C library does when it finds its heap damaged.
  void operator()(std::byte* start) const {
    if (start != block && std::memcmp(start - sizeof kFrontMark, &kFrontMark, sizeof kFrontMark) != 0) {
      std::fputs("dotcompute: the memory just before a buffer was overwritten, as by a negative index\n", stderr);
      std::abort();
    }
    std::free(block);
  }

  void* block = nullptr;
};

using AlignedMemory = std::unique_ptr<std::byte, FreeAligned>;

/// Null if there is no room. `alignment` is a power of two, and no less than a pointer's.
///
/// Before glibc 2.38, `aligned_alloc` asks for more than it keeps, and gives the ends to small objects. The hole that a
/// freed block leaves between them is too small for the next of its size, so the heap grows though nothing leaks.
inline AlignedMemory allocate_aligned(std::size_t bytes, std::size_t alignment) {
  if (bytes > std::numeric_limits<std::size_t>::max() - alignment - sizeof kFrontMark) return nullptr;
  void* start = nullptr;
#ifdef __SANITIZE_ADDRESS__  // Room to spare would hide small overruns.
  if (posix_memalign(&start, alignment, bytes) != 0) return nullptr;
  return {static_cast<std::byte*>(start), FreeAligned{start}};
#else
  std::size_t room = bytes + alignment;
  auto* const block = static_cast<std::byte*>(std::malloc(sizeof kFrontMark + room));
  if (block == nullptr) return nullptr;
  start = block + sizeof kFrontMark;
  auto* const aligned = static_cast<std::byte*>(std::align(alignment, bytes, start, room));
  std::memcpy(aligned - sizeof kFrontMark, &kFrontMark, sizeof kFrontMark);
  return {aligned, FreeAligned{block}};
#endif
}

}  // namespace dc::system
