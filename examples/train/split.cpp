#include "split.hpp"

#include <algorithm>
#include <cmath>
#include <map>
#include <numeric>
#include <span>
#include <stdexcept>

namespace {

constexpr std::size_t kFewestRows = 10;

struct Scaling {
  std::vector<double> mean;
  std::vector<double> deviation;
};

Scaling scaling_of(const DataSet& data, std::span<const std::size_t> rows) {
  Scaling scaling{std::vector<double>(data.width), std::vector<double>(data.width)};
  const auto count = static_cast<double>(rows.size());
  std::vector<double> extent(data.width);
  for (const std::size_t row : rows) {
    for (std::size_t i = 0; i < data.width; ++i) scaling.mean[i] += data.values[row * data.width + i];
  }
  for (double& sum : scaling.mean) sum /= count;
  for (const std::size_t row : rows) {
    for (std::size_t i = 0; i < data.width; ++i) {
      const double distance = std::abs(data.values[row * data.width + i] - scaling.mean[i]);
      scaling.deviation[i] += distance * distance / count;
      extent[i] = std::max(extent[i], distance);
    }
  }
  // A pixel that is hardly ever lit would otherwise become the largest input of all when it is.
  for (std::size_t i = 0; i < data.width; ++i)
    scaling.deviation[i] = std::max(std::sqrt(scaling.deviation[i]), extent[i] / 3);
  return scaling;
}

Examples examples_of(const DataSet& data, std::span<const std::size_t> rows, const Scaling& scaling,
                     const std::map<std::int64_t, int>& classes) {
  Examples examples;
  for (const std::size_t row : rows) {
    for (std::size_t i = 0; i < data.width; ++i) {
      const double distance = data.values[row * data.width + i] - scaling.mean[i];
      examples.values.push_back(scaling.deviation[i] > 0 ? static_cast<float>(distance / scaling.deviation[i]) : 0);
    }
    const auto known = classes.find(data.labels[row]);
    examples.classes.push_back(known != classes.end() ? known->second : -1);
  }
  return examples;
}

std::vector<std::size_t> all_rows(const DataSet& data) {
  std::vector<std::size_t> rows(data.rows());
  std::iota(rows.begin(), rows.end(), 0);
  return rows;
}

}  // namespace

Split split_data(const DataSet& data, const std::optional<DataSet>& test, std::mt19937& random) {
  using std::to_string;
  if (data.rows() < kFewestRows) {
    throw std::runtime_error{"there are " + to_string(data.rows()) + " rows, and training needs " +
                             to_string(kFewestRows)};
  }
  if (test && test->width != data.width) {
    throw std::runtime_error{"a test row has " + to_string(test->width) + " features, but a training row has " +
                             to_string(data.width)};
  }
  std::vector<std::size_t> rows = all_rows(data);
  std::ranges::shuffle(rows, random);
  const std::span<const std::size_t> training = std::span{rows}.subspan(test ? 0 : rows.size() / 5);

  std::map<std::int64_t, int> classes;
  for (const std::size_t row : training) classes[data.labels[row]] = 0;
  if (classes.size() < 2 || classes.size() > training.size() / 2) {
    throw std::runtime_error{"the " + to_string(training.size()) + " training rows have " +
                             (classes.size() < 2 ? "only one label" : to_string(classes.size()) + " different labels") +
                             ", but there must be some classes with several rows each"};
  }
  for (int next = 0; auto& [label, number] : classes) number = next++;
  const Scaling scaling = scaling_of(data, training);
  return {data.width, classes.size(), examples_of(data, training, scaling, classes),
          test ? examples_of(*test, all_rows(*test), scaling, classes)
               : examples_of(data, std::span{rows}.first(rows.size() / 5), scaling, classes)};
}
