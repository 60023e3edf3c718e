#pragma once

#include <optional>
#include <string>
#include <vector>

#include "bundle/variant.hpp"

namespace dc::compiler {

/// Expands "default", "native" and "scalar", and drops repeats. Throws `CompileError` for an unknown name.
std::vector<std::string> resolve_targets(const std::vector<std::string>& names);

struct ImageRequest {
  std::string target;
  std::string kernel;        ///< Empty for all of them.
  bool assembly = false;     ///< Text for people instead of code for a back end.
  bool best_effort = false;  ///< Leaves out, with a warning, kernels that need a library which this machine lacks.
  bool checked = false;      ///< For checked mode. A CPU target then runs one item at a time.
  bool explain = false;      ///< Of a CPU target: text that says how each line runs, instead of code.
  std::optional<bundle::Variant> variant{};  ///< Of the one `kernel`.
};

/// Builds ready code from the bundle's kernel IR. Appends remarks and warnings to `log`. Throws `CompileError`.
bundle::Image build_image(const bundle::Bundle& bundle, const ImageRequest& asked, std::string& log);

/// For the assumptions of the request's `variant`.
bundle::VariantPlan plan_image(const bundle::Bundle& bundle, const ImageRequest& request);

std::string print_kernel_ir(const bundle::Bundle& bundle);

}  // namespace dc::compiler
