#pragma once

#include "compiler/targets/cpu/cpu_passes.hpp"

namespace dc::compiler {

/// `void (i1)`: the hopeful version gives up unless the condition holds in every lane.
inline constexpr llvm::StringLiteral kExpectAll = "dc.cpu.expect_all";

/// Needs: what `ControlPlan` needs. Writes a `Version` of the kernel.
llvm::Function* widen_kernel(llvm::Function& kernel, const VectorTarget& target, bool masked);

}  // namespace dc::compiler
