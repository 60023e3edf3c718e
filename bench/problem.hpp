#pragma once

#include <cstddef>
#include <cstdint>
#include <string>
#include <vector>

namespace bench {

enum class Kernel : std::uint8_t {
  Add,
  Scale,
  Matmul,
  Mandelbrot,
  NBody,
  Convolve,
  TiledMatmul,
  TreeReduction,
  Scan,
  Histogram
};

/// The inputs of one kernel, and its result as plain host code computes it. A peer's kernel takes the inputs, the
/// output, `n`, and then the argument that only it has.
struct Problem {
  Kernel kernel = Kernel::Add;
  std::string name;   ///< Of the kernel's function.
  std::string title;  ///< For the table.
  int dimensions = 1;
  int n = 0;      ///< Elements along each dimension.
  int items = 0;  ///< Work-items along each dimension.
  int group = 0;  ///< The same for a group; 0 leaves the choice to the contestant.
  std::vector<std::vector<float>> inputs;
  int limit = 0;     ///< Mandelbrot
  int radius = 0;    ///< Convolve
  float factor = 0;  ///< Scale
  std::vector<float> expected;
  float tolerance = 0;  ///< As a part of the largest expected value.

  /// Every output is made of 4-byte values: `int` for Mandelbrot and Histogram, else `float`.
  std::size_t output_bytes() const { return expected.size() * sizeof(float); }
};

Problem add(int log2_n);
Problem scale(int log2_n);
Problem matmul(int n);
Problem mandelbrot(int n, int limit);
Problem nbody(int n);
Problem convolve(int n, int radius);
Problem tiled_matmul(int n);
Problem tree_reduction(int log2_n);
Problem scan(int log2_n);
Problem histogram(int log2_n);

/// Compares every element of an output with the expected one. Returns what is wrong, or nothing.
std::string find_error(const Problem& problem, const std::vector<std::byte>& output);

}  // namespace bench
