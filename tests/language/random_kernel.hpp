#pragma once

#include <cstdint>
#include <string>

namespace dc::test {

/// A random kernel has the parameters
///
///   (dc::Context, dc::Span<const uint8_t> bytes, dc::Span<const uint32_t> words, dc::Span<uint32_t> out, int n,
///    uint32_t seed)
///
/// with `n` from 1 to 200, and runs over at most `kMaxItems` items. It has no undefined behaviour and no data race.
inline constexpr int kMaxItems = 256;
inline constexpr int kInputSize = 2048;  ///< Elements of `bytes` and of `words`.
inline constexpr int kOutputsPerItem = 16;

/// What a file of random kernels starts with.
std::string random_kernel_prelude();

/// The kernel `k<seed>`.
std::string random_kernel(std::uint32_t seed);

}  // namespace dc::test
