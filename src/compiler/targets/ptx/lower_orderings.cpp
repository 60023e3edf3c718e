#include "compiler/targets/ptx/lower_orderings.hpp"

#include <llvm/Analysis/ValueTracking.h>
#include <llvm/IR/IRBuilder.h>
#include <llvm/IR/InstIterator.h>
#include <llvm/IR/IntrinsicsNVPTX.h>
#include <llvm/Transforms/Utils/BasicBlockUtils.h>
#include <llvm/Transforms/Utils/LowerAtomic.h>

#include "compiler/ir/group_ops.hpp"

namespace dc::compiler {
using namespace llvm;
namespace {

void fence_before(Instruction* place, const Instruction& atomic) {
  IRBuilder<>{place}.CreateIntrinsic(has_group_scope(atomic) ? Intrinsic::nvvm_membar_cta : Intrinsic::nvvm_membar_gl,
                                     {}, {});
}

/// Returns the ordering that it had.
AtomicOrdering relax(Instruction& atomic) {
  const auto exchange = [](auto& operation) {
    const AtomicOrdering old = operation.getOrdering();
    operation.setOrdering(AtomicOrdering::Monotonic);
    return old;
  };
  if (auto* load = dyn_cast<LoadInst>(&atomic)) return exchange(*load);
  if (auto* store = dyn_cast<StoreInst>(&atomic)) return exchange(*store);
  if (auto* update = dyn_cast<AtomicRMWInst>(&atomic)) return exchange(*update);
  auto& swap = cast<AtomicCmpXchgInst>(atomic);
  const AtomicOrdering old = swap.getMergedOrdering();
  swap.setSuccessOrdering(AtomicOrdering::Monotonic);
  swap.setFailureOrdering(AtomicOrdering::Monotonic);
  return old;
}

bool may_update_stack(const Instruction& instruction) {
  if (!isa<AtomicRMWInst, AtomicCmpXchgInst>(instruction)) return false;
  SmallVector<const Value*> objects;
  getUnderlyingObjects(instruction.getOperand(0), objects, nullptr, 0);
  return any_of(objects,
                [](const Value* each) { return isa<AllocaInst, LoadInst, IntToPtrInst, ExtractValueInst>(each); });
}

/// PTX has no atomic operations on a thread's own memory.
void update_stack_plainly(Instruction& atomic) {
  IRBuilder<> builder{&atomic};
  Instruction* own = nullptr;
  Instruction* common = nullptr;
  SplitBlockAndInsertIfThenElse(builder.CreateIntrinsic(Intrinsic::nvvm_isspacep_local, {}, {atomic.getOperand(0)}),
                                &atomic, &own, &common);
  PHINode* result = PHINode::Create(atomic.getType(), 2, "old", atomic.getIterator());
  atomic.replaceAllUsesWith(result);
  atomic.moveBefore(common);
  Instruction* plain = atomic.clone();
  plain->insertBefore(own);
  result->addIncoming(plain, own->getParent());
  result->addIncoming(&atomic, common->getParent());
  if (auto* update = dyn_cast<AtomicRMWInst>(plain)) {
    lowerAtomicRMWInst(update);
  } else {
    lowerAtomicCmpXchgInst(cast<AtomicCmpXchgInst>(plain));
  }
}

}  // namespace

void lower_orderings(Function& kernel) {
  SmallVector<Instruction*> doubtful;
  for (Instruction& instruction : instructions(kernel)) {
    if (may_update_stack(instruction)) doubtful.push_back(&instruction);
  }
  for (Instruction* atomic : doubtful) update_stack_plainly(*atomic);
  for (Instruction& instruction : make_early_inc_range(instructions(kernel))) {
    if (isa<FenceInst>(instruction)) {
      fence_before(&instruction, instruction);
      instruction.eraseFromParent();
    } else if (instruction.isAtomic()) {
      const AtomicOrdering ordering = relax(instruction);
      if (isReleaseOrStronger(ordering)) fence_before(&instruction, instruction);
      if (isAcquireOrStronger(ordering)) fence_before(instruction.getNextNode(), instruction);
    }
  }
}

}  // namespace dc::compiler
