#pragma once

#include <optional>
#include <random>
#include <vector>

#include "data.hpp"

/// Rows that are ready for the network.
struct Examples {
  std::vector<float> values;
  std::vector<int> classes;  ///< From 0; -1 for a label that training never meets.
};

struct Split {
  std::size_t width = 0;
  std::size_t classes = 0;
  Examples training;
  Examples held_out;
};

/// Without `test`, holds out a random fifth. Scales all features by what it finds in the training rows alone. Throws
/// `std::runtime_error` for data that nothing can be learnt from.
Split split_data(const DataSet& data, const std::optional<DataSet>& test, std::mt19937& random);
