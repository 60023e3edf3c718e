// The problems: their sizes, their inputs, and their results by host code.
#include <cmath>
#include <numbers>
#include <numeric>

#include "parallel.hpp"
#include "particles.hpp"
#include "problem.hpp"

namespace bench {
namespace {

/// 24 bits that depend on nothing else, so that all cores can fill an array.
int random_bits(std::uint64_t seed, std::uint64_t index) {
  std::uint64_t bits = (index + (seed << 40)) * 0x9e3779b97f4a7c15U;
  bits = (bits ^ bits >> 32) * 0xd6e8feb86659fd93U;
  return static_cast<int>((bits ^ bits >> 32) * 0xd6e8feb86659fd93U >> 40);
}

template <class Value>
Array tabulate(std::size_t size, const Value& value) {
  Array array{size};
  for_each_index(size, [&](std::size_t i) { array.floats()[i] = static_cast<float>(value(i)); });
  return array;
}

Array random_values(std::size_t size, std::uint64_t seed, float low = 0, float high = 1) {
  return tabulate(size, [=](std::size_t i) { return low + (high - low) * 0x1p-24f * random_bits(seed, i); });
}

std::string power(int base, int exponent) { return std::to_string(base) + "^" + std::to_string(exponent); }

/// Takes 2^log2_n random values in each input, and their number.
Problem row_problem(int log2_n, int inputs) {
  const int n = 1 << log2_n;
  Problem problem{.size = power(2, log2_n), .grid = {n, 1, 1}, .scalars = {n}};
  problem.inputs.reserve(inputs);
  for (int seed = 0; seed < inputs; ++seed) problem.inputs.push_back(random_values(n, seed));
  return problem;
}

Problem square_problem(int n) { return {.size = power(n, 2), .dimensions = 2, .grid = {n, n, 1}, .scalars = {n}}; }

constexpr float kStreamFactor = 0.4f;

/// The result is the first input plus `factor` times the second, or `factor` times the only one. The kernel is given
/// a factor other than 1.
Problem stream(int log2_n, int inputs, float factor) {
  Problem problem = row_problem(log2_n, inputs);
  if (factor != 1) problem.scalars.emplace_back(factor);
  const float* first = problem.inputs.front().floats();
  const float* last = problem.inputs.back().floats();
  problem.expected = {
      tabulate(problem.grid[0], [=](std::size_t i) { return (inputs == 2 ? first[i] : 0) + factor * last[i]; })};
  problem.tolerance = inputs == 2 && factor != 1 ? 2e-7f : 0;  // Whether it is fused.
  problem.streamed_bytes = (inputs + 1) * problem.inputs[0].size_bytes();
  return problem;
}

Problem dot_product(int log2_n, int groups) {
  Problem problem = row_problem(log2_n, 2);
  const std::size_t n = problem.grid[0];
  const float* a = problem.inputs[0].floats();
  const float* b = problem.inputs[1].floats();
  problem.grid[0] = groups * 256;
  problem.group = {256, 1, 1};
  problem.expected = {tabulate(groups, [&](std::size_t group) {
    double sum = 0;
    for (std::size_t i = group * 256; i < n; i += problem.grid[0])
      sum = std::inner_product(a + i, a + i + 256, b + i, sum);
    return sum;
  })};
  problem.tolerance = 2e-6f;
  problem.streamed_bytes = 2 * problem.inputs[0].size_bytes();
  return problem;
}

Problem matmul(int n, bool is_tiled) {
  Problem problem = square_problem(n);
  if (is_tiled) problem.group = {16, 16, 1};
  problem.inputs = {random_values(n * n, 4), random_values(n * n, 5)};
  problem.expected = {Array(n * n)};
  for_each_index(n, [&](std::size_t row) {
    std::vector<double> sums(n);
    for (int k = 0; k < n; ++k) {
      const double a = problem.inputs[0].floats()[row * n + k];
      const float* b = problem.inputs[1].floats() + k * n;
      for (int column = 0; column < n; ++column) sums[column] += a * b[column];
    }
    std::ranges::copy(sums, problem.expected[0].floats() + row * n);
  });
  problem.tolerance = 2e-5f;
  problem.is_memory_bound = false;
  return problem;
}

Problem convolve(int n, int radius) {
  const int side = 2 * radius + 1;
  const int stride = n + 2 * radius;
  Problem problem = square_problem(n);
  problem.size += " by " + power(side, 2);
  problem.inputs = {random_values(stride * stride, 7), random_values(side * side, 8)};
  problem.scalars.emplace_back(radius);
  problem.expected = {Array(n * n)};
  for_each_index(n, [&](std::size_t row) {
    std::vector<double> sums(n);
    for (int tap = 0; tap < side * side; ++tap) {
      const double weight = problem.inputs[1].floats()[tap];
      const float* pixels = problem.inputs[0].floats() + (row + tap / side) * stride + tap % side;
      for (int column = 0; column < n; ++column) sums[column] += weight * pixels[column];
    }
    std::ranges::copy(sums, problem.expected[0].floats() + row * n);
  });
  problem.tolerance = 2e-6f;
  problem.is_memory_bound = false;
  return problem;
}

Problem stencil(int n) {
  constexpr float kCenter = 0.4f;
  constexpr float kAround = 0.1f;
  Problem problem{.size = power(n, 3), .dimensions = 3, .grid = {n, n, n}};
  problem.inputs = {random_values(n * n * n, 10)};
  problem.scalars = {n, kCenter, kAround};
  problem.expected = {Array(n * n * n)};
  for_each_index((n - 2) * (n - 2), [&](std::size_t line) {
    const std::size_t first = ((line / (n - 2) + 1) * n + line % (n - 2) + 1) * n;
    const float* in = problem.inputs[0].floats() + first;
    for (int x = 1; x < n - 1; ++x) {
      const double around = double{in[x - 1]} + in[x + 1] + in[x - n] + in[x + n] + in[x - n * n] + in[x + n * n];
      problem.expected[0].floats()[first + x] = static_cast<float>(kCenter * double{in[x]} + kAround * around);
    }
  });
  problem.tolerance = 1e-6f;
  return problem;
}

/// `n` is a multiple of 256.
Problem nbody(int n) {
  constexpr int kBlock = 32;  // Bodies that are pulled together, which the host's compiler vectorises.
  Problem problem{.size = std::to_string(n), .grid = {n, 1, 1}, .scalars = {n}};
  problem.inputs = {random_values(4 * n, 6)};
  problem.expected = {Array(3 * n)};
  const auto* bodies = static_cast<const Body*>(problem.inputs[0].data());
  for_each_index(n / kBlock, [&](std::size_t block) {
    float at[3][kBlock];
    for (int i = 0; i < kBlock; ++i) {
      const Body& body = bodies[block * kBlock + i];
      at[0][i] = body.x, at[1][i] = body.y, at[2][i] = body.z;
    }
    double totals[3 * kBlock] = {};
    for (int first = 0; first < n; first += 256) {
      float sums[3][kBlock] = {};  // Short, so that rounding errors do not build up.
      for (int j = first; j < first + 256; ++j) {
        const Body other = bodies[j];
        for (int i = 0; i < kBlock; ++i) {
          const float offset[3] = {other.x - at[0][i], other.y - at[1][i], other.z - at[2][i]};
          const float squared = offset[0] * offset[0] + offset[1] * offset[1] + offset[2] * offset[2] + 0.01f;
          const float pull = other.mass / (squared * std::sqrt(squared));
          for (int axis = 0; axis < 3; ++axis) sums[axis][i] += offset[axis] * pull;
        }
      }
      for (int i = 0; i < 3 * kBlock; ++i) totals[i] += sums[i % 3][i / 3];
    }
    std::ranges::copy(totals, problem.expected[0].floats() + block * 3 * kBlock);
  });
  problem.tolerance = 1e-4f;
  problem.is_memory_bound = false;
  return problem;
}

Problem mandelbrot(int n, int limit) {
  Problem problem = square_problem(n);
  problem.size += " x " + std::to_string(limit);
  problem.scalars.emplace_back(limit);
  problem.expected = {tabulate(n * n, [=](int i) {
    const int row = i / n;
    const float cx = -2.0f + 3.0f * (i % n) / n;
    const float cy = -1.5f + 3.0f * row / n;
    int count = 0;
    for (float x = 0, y = 0; count < limit && x * x + y * y <= 4.0f; ++count) {
      const float product = 2.0f * x * y;
      x = x * x - y * y + cx;
      y = product + cy;
    }
    return count;
  })};
  problem.has_int_outputs = true;
  // Near the set's edge, whether a compiler fuses a multiply and an add changes the count, for about 0.2% of points.
  problem.outliers = 0.005;
  problem.is_memory_bound = false;
  return problem;
}

Problem black_scholes(int log2_n) {
  constexpr float kRate = 0.02f;
  constexpr float kVolatility = 0.3f;
  Problem problem = row_problem(log2_n, 0);
  const int n = problem.grid[0];
  problem.inputs = {random_values(n, 11, 5, 30), random_values(n, 12, 1, 100), random_values(n, 13, 0.25f, 10)};
  problem.scalars = {n, kRate, kVolatility};
  problem.expected = {Array(n), Array(n)};
  // The kernels' polynomial is within 7.5e-8 of this.
  const auto normal = [](double d) { return 0.5 * std::erfc(-d / std::numbers::sqrt2); };
  for_each_index(n, [&](std::size_t i) {
    const double price = problem.inputs[0].floats()[i];
    const double years = problem.inputs[2].floats()[i];
    const double discounted = problem.inputs[1].floats()[i] * std::exp(-kRate * years);
    const double spread = kVolatility * std::sqrt(years);
    const double d1 = std::log(price / discounted) / spread + spread / 2;
    const double call = price * normal(d1) - discounted * normal(d1 - spread);
    problem.expected[0].floats()[i] = static_cast<float>(call);
    problem.expected[1].floats()[i] = static_cast<float>(call - price + discounted);
  });
  problem.tolerance = 5e-6f;
  problem.is_memory_bound = false;
  return problem;
}

/// Rows have 4 to 28 entries, about 16 columns apart, around the diagonal.
Problem csr_matvec(int log2_n) {
  Problem problem = row_problem(log2_n, 0);
  problem.size += " rows";
  const int n = problem.grid[0];
  const Array starts(n + 1);
  for (int row = 0; row < n; ++row) starts.ints()[row + 1] = starts.ints()[row] + 4 + random_bits(14, row) % 25;
  const Array columns(starts.ints()[n]);
  const Array values = random_values(columns.size(), 15);
  const Array x = random_values(n, 16);
  problem.inputs = {starts, columns, values, x};
  problem.expected = {tabulate(n, [&](int row) {
    const int first = starts.ints()[row];
    const int length = starts.ints()[row + 1] - first;
    const int left = std::clamp(row - 8 * length, 0, n - 16 * length);
    double sum = 0;
    for (int k = 0; k < length; ++k) {
      const int column = columns.ints()[first + k] = left + 16 * k + random_bits(17, first + k) % 16;
      sum += double{values.floats()[first + k]} * x.floats()[column];
    }
    return sum;
  })};
  problem.tolerance = 1e-6f;
  return problem;
}

Problem histogram(int log2_n) {
  Problem problem = row_problem(log2_n, 1);
  const Array values = problem.inputs[0];
  problem.grid[0] /= 16;
  problem.group = {256, 1, 1};
  problem.expected = {Array(256)};
  // A float counts exactly up to 2^24.
  for (std::size_t i = 0; i < values.size(); ++i) {
    ++problem.expected[0].floats()[static_cast<int>(values.floats()[i] * 256.0f)];
  }
  problem.has_int_outputs = true;
  return problem;
}

Problem softmax(int rows, int n) {
  Problem problem{.size = std::to_string(rows) + " x " + std::to_string(n), .scalars = {n}};
  problem.grid[0] = rows * 256;
  problem.group = {256, 1, 1};
  problem.inputs = {random_values(rows * n, 18, -2, 2)};
  problem.expected = {Array(rows * n)};
  for_each_index(rows, [&](std::size_t row) {
    const float* in = problem.inputs[0].floats() + row * n;
    float* out = problem.expected[0].floats() + row * n;
    double sum = 0;
    for (int i = 0; i < n; ++i) sum += out[i] = std::exp(in[i]);
    for (int i = 0; i < n; ++i) out[i] = static_cast<float>(out[i] / sum);
  });
  problem.tolerance = 5e-6f;
  return problem;
}

Problem transpose(int n) {
  Problem problem = square_problem(n);
  problem.inputs = {random_values(n * n, 19)};
  problem.expected = {tabulate(n * n, [&](int i) { return problem.inputs[0].floats()[i % n * n + i / n]; })};
  return problem;
}

Problem tree_reduction(int log2_n) {
  Problem problem = row_problem(log2_n, 1);
  const float* values = problem.inputs[0].floats();
  problem.group = {256, 1, 1};
  problem.expected = {tabulate(problem.grid[0] / 256, [=](std::size_t group) {
    return std::accumulate(values + group * 256, values + (group + 1) * 256, 0.0);
  })};
  problem.tolerance = 1e-6f;
  return problem;
}

Problem scan(int log2_n) {
  Problem problem = row_problem(log2_n, 1);
  problem.group = {256, 1, 1};
  problem.expected = {Array(problem.grid[0])};
  for_each_index(problem.grid[0] / 256, [&](std::size_t group) {
    double sum = 0;
    for (std::size_t i = group * 256; i < (group + 1) * 256; ++i) {
      problem.expected[0].floats()[i] = static_cast<float>(sum += problem.inputs[0].floats()[i]);
    }
  });
  problem.tolerance = 1e-6f;
  return problem;
}

template <class... Arguments>
Suite::Entry entry(const char* name, Problem (*make)(Arguments...), Arguments... arguments) {
  return {name, [=] {
            Problem problem = make(arguments...);
            problem.name = name;
            return problem;
          }};
}

}  // namespace

Suite main_suite(Sizes sizes) {
  const auto pick = [=](int small, int cpu, int gpu) { return std::array{small, cpu, gpu}[static_cast<int>(sizes)]; };
  const int streamed = pick(18, 26, 26);
  // On a CPU, rows of a power of two would make the peers that walk down a column miss the cache at every step.
  const int matrix = pick(192, 1152, 2048);
  return {
      "main",
      {entry("copy", stream, streamed, 1, 1.0f), entry("mul", stream, streamed, 1, kStreamFactor),
       entry("add", stream, streamed, 2, 1.0f), entry("triad", stream, streamed, 2, kStreamFactor),
       entry("dot_product", dot_product, streamed, pick(48, 1024, 1024)), entry("matmul", matmul, matrix, false),
       entry("tiled_matmul", matmul, matrix, true), entry("convolve", convolve, pick(320, 4096, 8192), pick(2, 4, 2)),
       entry("stencil", stencil, pick(64, 384, 512)), entry("nbody", nbody, pick(1024, 16384, 131072)),
       entry("mandelbrot", mandelbrot, pick(320, 2048, 4096), pick(64, 256, 1000)),
       entry("black_scholes", black_scholes, pick(16, 24, 25)), entry("csr_matvec", csr_matvec, pick(14, 21, 22)),
       entry("histogram", histogram, streamed),
       entry("softmax", softmax, pick(64, 8192, 16384), pick(1000, 4096, 4096)),
       entry("transpose", transpose, pick(320, 4160, 8192))}};
}

Suite extra_suite(Sizes sizes) {
  const int log2_n = std::array{18, 24, 26}[static_cast<int>(sizes)];
  return {"extra", {entry("tree_reduction", tree_reduction, log2_n), entry("scan", scan, log2_n)}};
}

}  // namespace bench
