#include <llvm/IR/InstIterator.h>
#include <llvm/IR/Module.h>
#include <llvm/Transforms/Utils/Local.h>

#include "compiler/ir/kernel_ir.hpp"
#include "compiler/passes/passes.hpp"

namespace dc::compiler {
using namespace llvm;
namespace {

void report_exceptions(Function& function, Diagnostics& diagnostics) {
  for (Instruction& instruction : instructions(function)) {
    const StringRef callee = callee_name(&instruction);
    const bool throws = callee == "__cxa_allocate_exception" || callee == "__cxa_rethrow";
    if ((throws || callee == "__cxa_begin_catch") && diagnostics.is_users(instruction.getDebugLoc())) {
      diagnostics.error(instruction.getDebugLoc(),
                        throws ? "a kernel cannot throw an exception; use assert, or write an error code to a buffer"
                               : "a kernel cannot catch an exception");
    }
  }
}

}  // namespace

void remove_exceptions(Module& module, Diagnostics& diagnostics) {
  for (Function& function : module) {
    if (is_trap_function(function.getName())) function.deleteBody();
    if (function.isDeclaration()) continue;
    report_exceptions(function, diagnostics);
    for (BasicBlock& block : function) {
      if (auto* invoke = dyn_cast<InvokeInst>(block.getTerminator())) changeToCall(invoke);
      // What follows would build the exception, often with a string on the heap.
      const auto trap = find_if(block, [](Instruction& step) { return is_trap_function(callee_name(&step)); });
      if (trap != block.end()) changeToUnreachable(trap->getNextNode());
    }
    removeUnreachableBlocks(function);
    function.setPersonalityFn(nullptr);
  }
}

}  // namespace dc::compiler
