/// What the library's kernels and the host agree on: how work is divided, and the structs that cross.
#pragma once

#include <dotcompute/kernel/math.hpp>

namespace dc::library {

inline constexpr int kLanes = 32;
inline constexpr int kGroup = 256;
inline constexpr int kSubgroups = kGroup / kLanes;

/// The rows of one item of a serial kernel. They fit a core's second-level cache.
inline constexpr int kChunk = 16384;

/// The rows of one item in a tile of a scan. It is odd, so that the items' runs start in different banks.
constexpr int scan_items(Index value_bytes) { return static_cast<int>(clamp(92 / value_bytes, 2, 24) - 1) | 1; }
/// The same for a selection, whose values wait in registers.
constexpr int select_items(Index value_bytes, int batch) {
  return static_cast<int>(clamp(96 / value_bytes, 1, min(2 * batch, 24)));
}
/// And for a sort, which stays within the 32 KiB of shared memory that every GPU has.
constexpr int sort_items(Index key_bytes, Index payload_bytes) { return max(key_bytes, payload_bytes) > 4 ? 10 : 20; }

inline constexpr int kDigitBits = 8;
inline constexpr int kDigits = 1 << kDigitBits;

/// The candidates that a group of `top_k` holds, the largest k that leaves room for new ones, and the longest key.
inline constexpr int kCandidates = 1024;
inline constexpr int kMostKept = 512;
inline constexpr int kMostRankWords = 7;

/// A histogram with more bins counts straight into the result.
inline constexpr int kSharedBins = 4096;

/// The first node of a level of the tree in chain.hpp.
constexpr Index level_start(Index tiles, int level) { return 2 * (tiles - (tiles >> level) + level); }
constexpr Index chain_words(Index value_bytes) { return (value_bytes + 3) / 4; }

/// The side of a group's tile of a matrix product; and on a CPU, the rows and columns that stay in registers.
inline constexpr int kProductTile = 128;
inline constexpr int kPanelRows = 6;
inline constexpr int kPanelColumns = 32;

/// The points of a Fourier transform that a group holds, and the most butterflies that they belong to.
constexpr int fft_points(Index part_bytes) { return static_cast<int>(8192 / part_bytes); }
inline constexpr int kMostFftColumns = 128;

/// Where the element (batch, row, column) of an operand lies, after any transposition.
struct Strides {
  Index batch;
  Index row;
  Index column;
};

/// One axis of a convolution. The padded size fits an `int` too.
struct Window {
  int size;  ///< Of the input.
  int taps;
  int stride;
  int padding;
  int dilation;
};

}  // namespace dc::library
