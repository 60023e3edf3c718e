#include "compiler/ir/flow.hpp"
#include "compiler/passes/group_passes.hpp"

namespace dc::compiler {
using namespace llvm;

void serialize(Function& kernel) {
  expand_local_indices(kernel);
  const SmallVector<CallInst*> calls = calls_in(kernel);
  BasicBlock& entry = kernel.getEntryBlock();
  BasicBlock* body = split_after_stack_objects(kernel);
  BasicBlock* next = BasicBlock::Create(kernel.getContext(), "next.item", &kernel);
  for (BasicBlock& block : kernel) {
    if (!isa_and_nonnull<ReturnInst>(block.getTerminator())) continue;
    block.getTerminator()->eraseFromParent();
    BranchInst::Create(next, &block);
  }
  BasicBlock* done = BasicBlock::Create(kernel.getContext(), "done", &kernel);
  ReturnInst::Create(kernel.getContext(), done);
  entry.getTerminator()->eraseFromParent();

  IRBuilder<> first{&entry};
  IRBuilder<> step{next};
  Value* is_first = first.getTrue();
  Value* carry = step.getTrue();
  std::array<PHINode*, 3> ids{};
  for (unsigned axis = 0; axis < 3; ++axis) {
    is_first = first.CreateAnd(first.CreateIsNull(emit_position(first, Position::GlobalId, axis)), is_first);
    ids[axis] = PHINode::Create(first.getInt64Ty(), 2, "item", body->begin());
    Value* following = step.CreateAdd(ids[axis], step.CreateZExt(carry, step.getInt64Ty()));
    carry = step.CreateICmpEQ(following, emit_position(step, Position::GridSize, axis));
    ids[axis]->addIncoming(first.getInt64(0), &entry);
    ids[axis]->addIncoming(step.CreateSelect(carry, step.getInt64(0), following), next);
  }
  first.CreateCondBr(is_first, body, done);
  step.CreateCondBr(carry, done, body);

  for (CallInst* call : calls) {
    const std::optional<PositionQuery> query = as_position(call);
    if (!query || query->position > Position::GroupId) continue;
    IRBuilder<> builder{call};
    Value* id = ids[query->axis];
    if (query->position != Position::GlobalId) {
      id = builder.CreateBinOp(query->position == Position::GroupId ? Instruction::UDiv : Instruction::URem, id,
                               emit_position(builder, Position::GroupSize, query->axis));
    }
    replace_and_erase(call, id);
  }
}

}  // namespace dc::compiler
