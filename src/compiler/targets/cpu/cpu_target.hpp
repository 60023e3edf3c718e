#pragma once

#include "compiler/targets/lowering.hpp"

namespace dc::compiler {

/// An image of `DC_FORMAT_CPU`.
bundle::Image lower_for_cpu(Lowering& lowering);

}  // namespace dc::compiler
