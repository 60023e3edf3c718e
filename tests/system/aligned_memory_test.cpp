#include "system/aligned_memory.hpp"

#include <gtest/gtest.h>

#include <algorithm>
#include <cstdint>
#include <vector>

namespace dc::system {
namespace {

TEST(AlignedMemory, IsAlignedAndOverlapsNoOther) {
  for (const std::size_t alignment : {8, 64, 4096, 2 << 20}) {
    std::vector<AlignedMemory> blocks;
    for (std::size_t bytes = 1; bytes < 100; ++bytes) {
      std::byte* start = blocks.emplace_back(allocate_aligned(bytes, alignment)).get();
      ASSERT_NE(start, nullptr);
      EXPECT_EQ(reinterpret_cast<std::uintptr_t>(start) % alignment, 0U);
      std::fill_n(start, bytes, static_cast<std::byte>(bytes));
    }
    for (std::ptrdiff_t bytes = 1; const AlignedMemory& block : blocks) {
      EXPECT_EQ(std::count(block.get(), block.get() + bytes, static_cast<std::byte>(bytes)), bytes);
      ++bytes;
    }
  }
}

TEST(AlignedMemoryDeathTest, NoticesAWriteJustBeforeItWhereverItLies) {
#ifdef __SANITIZE_ADDRESS__
  GTEST_SKIP() << "the sanitizer guards the memory in the mark's place";
#endif
  GTEST_FLAG_SET(death_test_style, "threadsafe");
  std::vector<AlignedMemory> blocks;  // Kept, so that each has another padding.
  for (std::size_t distance = 1; distance <= sizeof kFrontMark; ++distance) {
    AlignedMemory& memory = blocks.emplace_back(allocate_aligned(64, 64));
    EXPECT_DEATH((*(memory.get() - distance) = std::byte{0}, memory.reset()), "just before a buffer was overwritten");
  }
}

TEST(AlignedMemory, IsNullWhereTheSizeWouldWrapAround) { EXPECT_EQ(allocate_aligned(SIZE_MAX - 8, 64), nullptr); }

}  // namespace
}  // namespace dc::system
