/// The compiler's part in fusing kernels. Both throw `CompileError`.
#pragma once

#include <string>

#include "bundle/fusion.hpp"

namespace dc::compiler {

bundle::Effects find_effects(const bundle::Bundle& source, const std::string& kernel);

/// A bundle of one kernel, without ready code. Its trap sites are those of its members, in their order.
bundle::Bundle fuse(const bundle::Fusion& fusion);

}  // namespace dc::compiler
