/// The passes for kernels whose items work together. See ir/group_ops.hpp.
#pragma once

#include <dotcompute/signature.hpp>

#include "compiler/ir/group_ops.hpp"
#include "compiler/passes/diagnostics.hpp"

namespace dc::compiler {

/// Needs: a front end's module, with its sections. Ensures: each `DC_SHARED` variable has `kSharedAttribute`.
void find_shared_variables(llvm::Module& module);

/// Needs: helpers not yet inlined or optimised. Ensures: the lanes that meet at a subgroup operation in the control
/// flow are those that the source's blocks say, and stay so while LLVM simplifies the flow.
void pin_convergence(llvm::Module& module);

/// Needs: helpers inlined. Ensures: the calls of kernel/atomic.hpp are LLVM's atomic instructions.
void lower_atomics(llvm::Function& kernel);

/// Needs: helpers inlined, and the signature's attributes. Applies them, fills in the rest of what the signature says
/// about groups, and reports what no device could run.
void settle_groups(llvm::Function& kernel, Signature& signature, Diagnostics& diagnostics);

}  // namespace dc::compiler
