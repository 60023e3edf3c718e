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

TEST(AlignedMemory, IsNullWhereTheSizeWouldWrapAround) { EXPECT_EQ(allocate_aligned(SIZE_MAX - 8, 64), nullptr); }

}  // namespace
}  // namespace dc::system
