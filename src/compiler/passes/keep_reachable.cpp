#include <llvm/IR/Module.h>

#include "compiler/passes/passes.hpp"

namespace dc::compiler {
using namespace llvm;

void keep_reachable(Module& module, ArrayRef<Function*> roots) {
  // Constructors of globals never run on a device, and annotations would keep their subjects alive.
  for (GlobalVariable& global : make_early_inc_range(module.globals())) {
    if (global.hasAppendingLinkage()) global.eraseFromParent();
  }
  module.setModuleInlineAsm("");
  const SmallPtrSet<const GlobalValue*, 16> kept(roots.begin(), roots.end());
  for (GlobalValue& value : module.global_values()) {
    if (value.isDeclaration()) continue;
    value.setVisibility(GlobalValue::DefaultVisibility);
    value.setLinkage(kept.contains(&value) ? GlobalValue::ExternalLinkage : GlobalValue::InternalLinkage);
    if (auto* object = dyn_cast<GlobalObject>(&value)) {
      object->setComdat(nullptr);
      object->setSection("");
    }
  }
  module.getComdatSymbolTable().clear();
  run_llvm_passes(module, "globaldce");
}

}  // namespace dc::compiler
