#pragma once

#include <dotcompute/device.hpp>
#include <dotcompute/error.hpp>
#include <dotcompute/grid.hpp>
#include <dotcompute/module.hpp>

#include <optional>
#include <ostream>
#include <vector>

#include "cli/npy/array.hpp"

namespace dc::cli {

/// What `run` did.
struct Report {
  Signature signature;
  DeviceInfo device;
  Grid grid;
  std::vector<npy::Array> arrays;  ///< By parameter, after the first run.
  KernelBuild build;
  double first_ms = 0;
  int repeat = 0;
  double median_ms = 0;                            ///< Of the `repeat` later runs.
  std::optional<std::vector<Finding>> findings{};  ///< Only in checked mode.
  std::optional<KernelVariant> variant{};          ///< Of the later runs.
};

void print_json(const Report& report);

/// Which kernel ran where, and how long it took.
void print_summary(const Report& report, std::ostream& out);

/// The first and last elements of each buffer that the kernel may write.
void print_preview(const Report& report, std::ostream& out);

}  // namespace dc::cli
