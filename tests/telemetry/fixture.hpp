#pragma once

#include <algorithm>
#include <stdexcept>
#include <string>

#include "kernels.dc.hpp"
#include "support/discrete.hpp"
#include "support/expectations.hpp"

namespace dc::test {

using ::testing::DoubleNear;
using ::testing::Field;
using ::testing::Not;
using ::testing::SizeIs;

template <class Row>
const Row& row_named(const std::vector<Row>& rows, std::string_view name) {
  const auto row = std::ranges::find(rows, name, &Row::name);
  if (row == rows.end()) throw std::logic_error{"no row is named " + std::string{name}};
  return *row;
}

template <class Value>
const Value& known(const std::optional<Value>& value) {
  if (!value) throw std::logic_error{"a figure is absent"};
  return *value;
}

/// Of the one series that has all these among its labels.
inline std::optional<Metric::Point> point_of(const std::vector<Metric>& metrics, std::string_view name,
                                             const Metric::Labels& labels) {
  std::optional<Metric::Point> found;
  for (const Metric::Point& point : row_named(metrics, name).points) {
    if (!std::ranges::all_of(labels, [&](const auto& label) { return std::ranges::count(point.labels, label) == 1; }))
      continue;
    if (found) throw std::logic_error{"several series of " + std::string{name} + " fit"};
    found = point;
  }
  return found;
}

inline double value_of(const Metrics& metrics, std::string_view name, const Metric::Labels& labels) {
  const std::optional<Metric::Point> point = point_of(metrics.collect(), name, labels);
  return known(point).value;
}

/// The double of Metal runs its kernels on the CPU through the library, and so is seen too.
inline Profile only_of(const Device& device, Profile profile) {
  const auto is_other = [&](const CommandProfile& row) { return row.device != device.info().id; };
  std::erase_if(profile.kernels, is_other);
  std::erase_if(profile.transfers, is_other);
  return profile;
}

/// On the test plugin, whose clock gives each item of a launch exactly 1 us.
class OnDiscrete : public ::testing::Test {
 protected:
  Runtime runtime{options()};
  Queue queue = runtime.device("discrete:0").queue();
};

/// Source with one kernel, which adds `amount` to each element.
inline std::string source_adding(int amount, const std::string& attributes = "") {
  return "#include <dotcompute/kernel.hpp>\nDC_KERNEL " + attributes +
         " void plus(dc::Context ctx, dc::Span<float> x) { x[ctx.global_id.x] += " + std::to_string(amount) + "; }";
}

inline Options without_disk_cache() {
  return options_with([](Options& own) { own.cache.disk_entries = 0; });
}

}  // namespace dc::test
