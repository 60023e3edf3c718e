#pragma once

#include <array>
#include <cstddef>
#include <cstdint>
#include <functional>
#include <string>
#include <variant>
#include <vector>

#include "array.hpp"

namespace bench {

using Scalar = std::variant<int, float>;
using Extent = std::array<int, 3>;

/// One launch of a kernel, and its result as plain host code computes it. Every contestant's kernel takes the inputs,
/// then the outputs, then the scalars.
struct Problem {
  std::string name{};  ///< Of the kernel's function.
  std::string size;    ///< For people.
  int dimensions = 1;
  Extent grid = {1, 1, 1};  ///< Work-items; a multiple of `gpu_group()`.
  Extent group = {};        ///< Zeros leave the choice to the contestant.
  std::vector<Array> inputs{};
  std::vector<Scalar> scalars{};
  std::vector<Array> expected{};  ///< As floats, one array for each output.
  bool has_int_outputs = false;
  float tolerance = 0;  ///< As a part of the output's largest expected value.
  double outliers = 0;  ///< The part of the elements that may be further off.
  bool is_memory_bound = true;
  std::size_t streamed_bytes = 0;  ///< Read and written, if the kernel does little but pass once over its arrays.

  bool has_barriers() const { return group[0] != 0; }
  /// `group`, or else what GPU programmers usually pick: 256, 32 x 8 or 32 x 4 x 2.
  Extent gpu_group() const;
};

/// Compares every element of an output with the expected one. Throws if it is wrong.
void check_output(const Problem& problem, std::size_t index, const void* output);

/// Problems that share a table and a geometric mean.
struct Suite {
  struct Entry {
    std::string name;
    std::function<Problem()> make;
  };

  std::string name;
  std::vector<Entry> entries;
};

enum class Sizes : std::uint8_t { Small, Cpu, Gpu };

/// The kernels that the targets are about.
Suite main_suite(Sizes sizes);
/// More kernels with barriers.
Suite extra_suite(Sizes sizes);

}  // namespace bench
