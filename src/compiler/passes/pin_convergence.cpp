#include "compiler/passes/group_passes.hpp"

namespace dc::compiler {

void pin_convergence(llvm::Module& module) { describe_group_calls(module); }

}  // namespace dc::compiler
