#include "parallel_stl.hpp"

#include <algorithm>
#include <array>
#include <execution>
#include <numeric>
#include <vector>

namespace bench::stl {

constexpr auto kPolicy = std::execution::par_unseq;

float sum(Floats values) { return std::reduce(kPolicy, values.begin(), values.end(), 0.0F, std::plus<float>{}); }

float min(Floats values) {
  return std::reduce(kPolicy, values.begin(), values.end(), values[0], [](float a, float b) { return std::min(a, b); });
}

std::ptrdiff_t argmin(Floats values) {
  return std::min_element(kPolicy, values.begin(), values.end()) - values.begin();
}

std::uint32_t bit_xor(std::span<const std::uint32_t> values) {
  return std::reduce(kPolicy, values.begin(), values.end(), 0U, std::bit_xor{});
}

void scan(Floats values, float* results) { std::inclusive_scan(kPolicy, values.begin(), values.end(), results); }

void scan(std::span<const std::uint32_t> values, std::uint32_t* results) {
  std::inclusive_scan(kPolicy, values.begin(), values.end(), results);
}

std::ptrdiff_t select_positive(Floats values, float* selected) {
  return std::copy_if(kPolicy, values.begin(), values.end(), selected, [](float x) { return x > 0; }) - selected;
}

void sort(std::span<float> keys) { std::sort(kPolicy, keys.begin(), keys.end()); }

void stable_sort(std::span<std::pair<float, std::uint32_t>> pairs) {
  std::stable_sort(kPolicy, pairs.begin(), pairs.end(), [](const auto& a, const auto& b) { return a.first < b.first; });
}

void top_k(Floats values, std::span<float> best) {
  std::partial_sort_copy(kPolicy, values.begin(), values.end(), best.begin(), best.end(), std::greater{});
}

void histogram(Floats values, std::span<std::uint32_t, 256> counts) {
  std::vector<std::array<std::uint32_t, 256>> parts(64);
  std::for_each(std::execution::par, parts.begin(), parts.end(), [&](auto& own) {
    const std::size_t part = &own - parts.data();
    for (std::size_t i = values.size() * part / 64; i < values.size() * (part + 1) / 64; ++i) {
      if (values[i] >= -1 && values[i] < 1) ++own[std::min(static_cast<int>((values[i] + 1) * 128), 255)];
    }
  });
  std::ranges::fill(counts, 0);
  for (const auto& own : parts) std::ranges::transform(own, counts, counts.begin(), std::plus{});
}

}  // namespace bench::stl
