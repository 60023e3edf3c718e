#pragma once

#include "compiler/targets/lowering.hpp"

namespace dc::compiler {

/// Needs: traps lowered. Ensures: barriers and subgroup operations are PTX's, and no lane or local index is asked for.
/// `has_redux`: whether the architecture reduces 32-bit integers in one instruction.
void lower_collectives(const KernelFunction& kernel, bool has_redux);

/// Ensures: shared variables and `kLaunchShared` lie in PTX's shared space.
void lower_shared_memory(llvm::Module& module);

}  // namespace dc::compiler
