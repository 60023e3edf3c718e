#pragma once

#include "compiler/targets/cpu/cpu_passes.hpp"

namespace dc::compiler {

/// Needs: what `ControlPlan` needs. Writes one of the two `VectorKernels`.
llvm::Function* widen_kernel(llvm::Function& kernel, const VectorTarget& target, bool masked);

}  // namespace dc::compiler
