#include "problem.hpp"

#include <cmath>
#include <mutex>
#include <stdexcept>

#include "parallel.hpp"

namespace bench {

Extent Problem::gpu_group() const {
  constexpr Extent kUsual[] = {{256, 1, 1}, {32, 8, 1}, {32, 4, 2}};
  const Extent sides = has_barriers() ? group : kUsual[dimensions - 1];
  for (int axis = 0; axis < 3; ++axis) {
    if (grid[axis] % sides[axis] != 0) throw std::logic_error{"the grid of " + name + " is not made of whole groups"};
  }
  return sides;
}

void check_output(const Problem& problem, std::size_t index, const void* output) {
  const std::size_t size = problem.expected[index].size();
  const float* expected = problem.expected[index].floats();
  const auto found = [output, is_int = problem.has_int_outputs](std::size_t i) {
    return is_int ? static_cast<float>(static_cast<const int*>(output)[i]) : static_cast<const float*>(output)[i];
  };

  std::mutex mutex;
  float allowed = 0;
  for_each_range(size, [&](std::size_t begin, std::size_t end) {
    float largest = 0;
    for (std::size_t i = begin; i < end; ++i) largest = std::max(largest, std::abs(expected[i]));
    const std::lock_guard lock{mutex};
    allowed = std::max(allowed, problem.tolerance * largest);
  });

  const auto is_right = [&](std::size_t i) { return std::abs(found(i) - expected[i]) <= allowed; };
  std::atomic<std::size_t> wrong = 0;
  for_each_range(size, [&](std::size_t begin, std::size_t end) {
    std::size_t count = 0;
    for (std::size_t i = begin; i < end; ++i) count += is_right(i) ? 0 : 1;
    wrong += count;
  });
  if (static_cast<double>(wrong) <= problem.outliers * static_cast<double>(size)) return;

  std::size_t first = 0;
  while (is_right(first)) ++first;
  throw std::runtime_error{std::to_string(wrong) + " elements of output " + std::to_string(index) +
                           " are wrong; element " + std::to_string(first) + " is " + std::to_string(found(first)) +
                           ", not " + std::to_string(expected[first])};
}

}  // namespace bench
