#include "problem.hpp"

#include <algorithm>
#include <atomic>
#include <cmath>
#include <cstring>
#include <numeric>
#include <thread>

namespace bench {
namespace {

/// Values in [0, 1) from a linear congruential generator, which fills a gigabyte quickly.
std::vector<float> random_values(std::size_t count, std::uint64_t seed) {
  std::vector<float> values(count);
  for (float& value : values) {
    seed = seed * 6364136223846793005U + 1442695040888963407U;
    value = static_cast<float>(seed >> 40) * 0x1p-24f;
  }
  return values;
}

template <class Row>
void for_each_row(int rows, const Row& row) {
  std::atomic<int> next = 0;
  std::vector<std::jthread> threads(std::max(1U, std::thread::hardware_concurrency()));
  for (std::jthread& thread : threads) {
    thread = std::jthread{[&] {
      for (int index = next++; index < rows; index = next++) row(static_cast<std::size_t>(index));
    }};
  }
}

Problem outline(Kernel kernel, std::string name, const std::string& size, int dimensions, int n) {
  Problem problem;
  problem.kernel = kernel;
  problem.title = name + ", " + size;
  problem.name = std::move(name);
  problem.dimensions = dimensions;
  problem.n = n;
  problem.items = n;
  problem.expected.resize(static_cast<std::size_t>(n) * (dimensions == 2 ? n : 1));
  return problem;
}

std::string square(int n) { return std::to_string(n) + "^2"; }

/// One row of random values, for groups of 256.
Problem grouped_row(Kernel kernel, std::string name, int log2_n) {
  Problem problem = outline(kernel, std::move(name), "2^" + std::to_string(log2_n), 1, 1 << log2_n);
  problem.inputs.push_back(random_values(problem.n, 9));
  problem.group = 256;
  return problem;
}

}  // namespace

Problem add(int log2_n) {
  Problem problem = outline(Kernel::Add, "add", "2^" + std::to_string(log2_n), 1, 1 << log2_n);
  problem.inputs.push_back(random_values(problem.n, 1));
  problem.inputs.push_back(random_values(problem.n, 2));
  std::ranges::transform(problem.inputs[0], problem.inputs[1], problem.expected.begin(), std::plus{});
  return problem;
}

Problem scale(int log2_n) {
  Problem problem = outline(Kernel::Scale, "scale", "2^" + std::to_string(log2_n), 1, 1 << log2_n);
  problem.inputs.push_back(random_values(problem.n, 3));
  problem.factor = 1.7f;
  std::ranges::transform(problem.inputs[0], problem.expected.begin(), [&](float x) { return problem.factor * x; });
  return problem;
}

Problem matmul(int n) {
  Problem problem = outline(Kernel::Matmul, "matmul", square(n), 2, n);
  problem.inputs = {random_values(problem.expected.size(), 4), random_values(problem.expected.size(), 5)};
  problem.tolerance = 2e-5f;
  for_each_row(n, [&](std::size_t row) {
    std::vector<double> sums(n);
    for (int k = 0; k < n; ++k) {
      const double a = problem.inputs[0][row * n + k];
      for (int column = 0; column < n; ++column) sums[column] += a * problem.inputs[1][k * n + column];
    }
    std::ranges::copy(sums, &problem.expected[row * n]);
  });
  return problem;
}

Problem mandelbrot(int n, int limit) {
  Problem problem = outline(Kernel::Mandelbrot, "mandelbrot", square(n) + " x " + std::to_string(limit), 2, n);
  problem.limit = limit;
  for_each_row(n, [&](std::size_t row) {
    const float cy = -1.5f + 3.0f * row / n;
    for (int column = 0; column < n; ++column) {
      const float cx = -2.0f + 3.0f * column / n;
      int count = 0;
      for (float x = 0, y = 0; count < limit && x * x + y * y <= 4.0f; ++count) {
        const float product = 2.0f * x * y;
        x = x * x - y * y + cx;
        y = product + cy;
      }
      problem.expected[row * n + column] = count;
    }
  });
  return problem;
}

Problem nbody(int n) {
  Problem problem = outline(Kernel::NBody, "nbody", std::to_string(n), 1, n);
  problem.inputs = {random_values(std::size_t{4} * n, 6)};
  problem.expected.resize(std::size_t{3} * n);
  problem.tolerance = 1e-4f;
  for_each_row(n, [&](std::size_t i) {
    const float* self = &problem.inputs[0][4 * i];
    double sums[3] = {};
    for (int j = 0; j < n; ++j) {
      const float* other = &problem.inputs[0][4 * j];
      const double offset[3] = {other[0] - self[0], other[1] - self[1], other[2] - self[2]};
      const double squared = offset[0] * offset[0] + offset[1] * offset[1] + offset[2] * offset[2] + 0.01;
      const double pull = other[3] / (squared * std::sqrt(squared));
      for (int axis = 0; axis < 3; ++axis) sums[axis] += offset[axis] * pull;
    }
    std::ranges::copy(sums, &problem.expected[3 * i]);
  });
  return problem;
}

Problem convolve(int n, int radius) {
  const std::size_t side = 2 * radius + 1;
  const std::size_t stride = n + 2 * radius;
  Problem problem = outline(Kernel::Convolve, "convolve", square(n) + " by " + square(2 * radius + 1), 2, n);
  problem.inputs = {random_values(stride * stride, 7), random_values(side * side, 8)};
  problem.radius = radius;
  problem.tolerance = 2e-6f;
  for_each_row(n, [&](std::size_t row) {
    for (int column = 0; column < n; ++column) {
      const float* corner = &problem.inputs[0][row * stride + column];
      double sum = 0;
      for (std::size_t dy = 0; dy < side; ++dy) {
        for (std::size_t dx = 0; dx < side; ++dx) {
          sum += double{problem.inputs[1][dy * side + dx]} * corner[dy * stride + dx];
        }
      }
      problem.expected[row * n + column] = static_cast<float>(sum);
    }
  });
  return problem;
}

Problem tiled_matmul(int n) {
  Problem problem = matmul(n);
  problem.kernel = Kernel::TiledMatmul;
  problem.name = "tiled_matmul";
  problem.title = problem.name + ", " + square(n);
  problem.group = 16;
  return problem;
}

Problem tree_reduction(int log2_n) {
  Problem problem = grouped_row(Kernel::TreeReduction, "tree_reduction", log2_n);
  problem.expected.resize(problem.n / problem.group);
  problem.tolerance = 1e-6f;
  for_each_row(problem.n / problem.group, [&](std::size_t group) {
    const float* first = &problem.inputs[0][group * problem.group];
    problem.expected[group] = static_cast<float>(std::accumulate(first, first + problem.group, 0.0));
  });
  return problem;
}

Problem scan(int log2_n) {
  Problem problem = grouped_row(Kernel::Scan, "scan", log2_n);
  problem.tolerance = 1e-6f;
  double sum = 0;
  for (int i = 0; i < problem.n; ++i) {
    sum = (i % problem.group == 0 ? 0 : sum) + problem.inputs[0][i];
    problem.expected[i] = static_cast<float>(sum);
  }
  return problem;
}

Problem histogram(int log2_n) {
  Problem problem = grouped_row(Kernel::Histogram, "histogram", log2_n);
  problem.items = problem.n / 16;
  problem.expected.assign(256, 0);
  // A float counts exactly up to 2^24.
  for (const float value : problem.inputs[0]) ++problem.expected[static_cast<int>(value * 256.0f)];
  return problem;
}

std::string find_error(const Problem& problem, const std::vector<std::byte>& output) {
  if (output.size() != problem.output_bytes()) return "the output has the wrong size";
  const bool counts = problem.kernel == Kernel::Mandelbrot || problem.kernel == Kernel::Histogram;
  float largest = 0;
  for (const float value : problem.expected) largest = std::max(largest, std::abs(value));

  std::size_t wrong = 0;
  std::string first;
  for (std::size_t i = 0; i < problem.expected.size(); ++i) {
    float value = 0;
    int count = 0;
    std::memcpy(&value, &output[i * sizeof value], sizeof value);
    std::memcpy(&count, &value, sizeof count);
    if (counts) value = static_cast<float>(count);
    if (std::abs(value - problem.expected[i]) <= problem.tolerance * largest) continue;
    if (wrong++ == 0) {
      first = "element " + std::to_string(i) + " is " + std::to_string(value) + ", not " +
              std::to_string(problem.expected[i]);
    }
  }
  // Near the set's edge, whether a compiler fuses a multiply and an add changes the count, for about 0.2% of points.
  const std::size_t allowed = problem.kernel == Kernel::Mandelbrot ? problem.expected.size() / 200 : 0;
  return wrong > allowed ? std::to_string(wrong) + " elements differ; " + first : "";
}

}  // namespace bench
