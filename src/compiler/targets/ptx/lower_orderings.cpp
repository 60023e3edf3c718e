#include "compiler/targets/ptx/lower_orderings.hpp"

#include <llvm/IR/IRBuilder.h>
#include <llvm/IR/InstIterator.h>
#include <llvm/IR/IntrinsicsNVPTX.h>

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

}  // namespace

void lower_orderings(Function& kernel) {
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
