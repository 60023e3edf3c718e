#include "compiler/ir/flow.hpp"

namespace dc::compiler {
using namespace llvm;

BasicBlock* split_after_stack_objects(Function& function) {
  BasicBlock& entry = function.getEntryBlock();
  BasicBlock* body = entry.splitBasicBlock(entry.begin(), "body");
  for (Instruction& instruction : make_early_inc_range(*body)) {
    if (isa<AllocaInst>(instruction)) instruction.moveBefore(entry.getTerminator());
  }
  return body;
}

BasicBlock* isolate(Instruction& instruction) {
  BasicBlock* block = instruction.getParent()->splitBasicBlock(&instruction);
  block->splitBasicBlock(instruction.getNextNode());
  return block;
}

}  // namespace dc::compiler
