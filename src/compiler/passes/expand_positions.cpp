#include "compiler/passes/group_passes.hpp"

namespace dc::compiler {
using namespace llvm;

void expand_lanes(Function& kernel) {
  for (CallInst* call : calls_in(kernel)) {
    if (callee_name(call) != kSubgroupLane) continue;
    IRBuilder<> builder{call};
    replace_and_erase(call, builder.CreateAnd(emit_local_index(builder), kSubgroupSize - 1));
  }
}

void expand_local_indices(Function& kernel) {
  expand_lanes(kernel);
  for (CallInst* call : calls_in(kernel)) {
    if (callee_name(call) != kLocalIndex) continue;
    IRBuilder<> builder{call};
    Value* index = emit_position(builder, Position::LocalId, 2);
    for (const unsigned axis : {1, 0}) {
      index = builder.CreateMul(index, emit_position(builder, Position::GroupSize, axis), "", true, true);
      index = builder.CreateAdd(index, emit_position(builder, Position::LocalId, axis), "", true, true);
    }
    replace_and_erase(call, index);
  }
}

void expand_local_ids(Function& kernel) {
  for (CallInst* call : calls_in(kernel)) {
    const std::optional<PositionQuery> query = as_position(call);
    if (!query || query->position > Position::LocalId) continue;
    IRBuilder<> builder{call};
    const auto narrow = [&](Value* value) { return builder.CreateTrunc(value, builder.getInt32Ty()); };
    const auto size = [&](unsigned axis) { return emit_position(builder, Position::GroupSize, axis); };
    Value* id = narrow(emit_local_index(builder));
    for (unsigned axis = 0; axis < query->axis; ++axis) id = builder.CreateUDiv(id, narrow(size(axis)));
    id = builder.CreateZExt(builder.CreateURem(id, narrow(size(query->axis))), call->getType());
    if (query->position == Position::GlobalId) {
      Value* group = emit_position(builder, Position::GroupId, query->axis);
      id = builder.CreateAdd(builder.CreateMul(group, size(query->axis), "", true, true), id, "", true, true);
    }
    replace_and_erase(call, id);
  }
}

}  // namespace dc::compiler
