/// libstdc++'s algorithms with `std::execution::par_unseq`, on oneTBB.
#pragma once

#include <cstddef>
#include <cstdint>
#include <span>
#include <utility>

namespace bench::stl {

using Floats = std::span<const float>;

float sum(Floats values);
float min(Floats values);
std::ptrdiff_t argmin(Floats values);
std::uint32_t bit_xor(std::span<const std::uint32_t> values);
void scan(Floats values, float* results);
void scan(std::span<const std::uint32_t> values, std::uint32_t* results);
std::ptrdiff_t select_positive(Floats values, float* selected);
void sort(std::span<float> keys);
void stable_sort(std::span<std::pair<float, std::uint32_t>> pairs);
void top_k(Floats values, std::span<float> best);
/// The STL has none, so this is `for_each` over parts with counts of their own. The bins reach from -1 to 1.
void histogram(Floats values, std::span<std::uint32_t, 256> counts);

}  // namespace bench::stl
