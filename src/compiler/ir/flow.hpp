/// Small changes to control flow that several passes need.
#pragma once

#include "compiler/ir/kernel_ir.hpp"

namespace dc::compiler {

/// Leaves the stack objects alone in the entry block, and returns the block that follows it.
llvm::BasicBlock* split_after_stack_objects(llvm::Function& function);

/// Leaves `instruction` alone in a block, which has one edge in and one out, and returns that block.
llvm::BasicBlock* isolate(llvm::Instruction& instruction);

}  // namespace dc::compiler
