#pragma once

#include <llvm/IR/Function.h>
#include <llvm/Target/TargetMachine.h>

namespace dc::compiler {

/// Needs: compute capability 7.0, and no optimiser afterwards. Ensures: neighbouring square roots and reciprocals of
/// `float` share one test for unusual arguments. Their results stay the correctly rounded ones.
void batch_roots(llvm::Function& entry, llvm::TargetMachine& machine);

}  // namespace dc::compiler
