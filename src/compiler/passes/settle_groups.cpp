#include <llvm/IR/Module.h>

#include "compiler/passes/group_passes.hpp"

namespace dc::compiler {
using namespace llvm;

void settle_groups(Function& kernel, Signature& signature, Diagnostics& /*diagnostics*/) {
  signature.needs_whole_groups = has_barrier(kernel) || has_subgroup_op(kernel);
  for (CallInst* call : calls_in(kernel)) {
    if (callee_name(call) != kLocalIndex && callee_name(call) != kSubgroupLane) continue;
    IRBuilder<> builder{call};
    Value* index = emit_position(builder, Position::LocalId, 2);
    for (const unsigned axis : {1, 0}) {
      index = builder.CreateMul(index, emit_position(builder, Position::GroupSize, axis));
      index = builder.CreateAdd(index, emit_position(builder, Position::LocalId, axis));
    }
    replace_and_erase(call, callee_name(call) == kLocalIndex ? index : builder.CreateAnd(index, 31));
  }
}

}  // namespace dc::compiler
