#include <llvm/ADT/TypeSwitch.h>
#include <llvm/Analysis/ValueTracking.h>
#include <llvm/IR/InstIterator.h>
#include <llvm/Transforms/Utils/LowerAtomic.h>

#include "compiler/targets/cpu/cpu_passes.hpp"

namespace dc::compiler {
using namespace llvm;
namespace {

bool is_in_shared_memory(const Instruction& atomic) {
  if (isa<FenceInst>(atomic)) return false;
  SmallVector<const Value*> objects;
  getUnderlyingObjects(atomic.getOperand(isa<StoreInst>(atomic) ? 1 : 0), objects);
  return all_of(objects,
                [](const Value* each) { return is_shared_variable(each) || callee_name(each) == kLaunchShared; });
}

void set_scope(Instruction& atomic, SyncScope::ID scope) {
  TypeSwitch<Instruction*>(&atomic).Case<LoadInst, StoreInst, AtomicRMWInst, AtomicCmpXchgInst, FenceInst>(
      [&](auto* each) { each->setSyncScopeID(scope); });
}

}  // namespace

void confine_atomics(Function& kernel) {
  for (Instruction& instruction : instructions(kernel)) {
    if (!instruction.isAtomic()) continue;
    const bool is_confined = has_group_scope(instruction) || is_in_shared_memory(instruction);
    set_scope(instruction, is_confined ? SyncScope::SingleThread : SyncScope::System);
  }
}

void lower_confined_atomics(Function& entry) {
  for (Instruction& instruction : make_early_inc_range(instructions(entry))) {
    if (getAtomicSyncScopeID(&instruction) != SyncScope::SingleThread) continue;
    if (auto* load = dyn_cast<LoadInst>(&instruction)) {
      load->setAtomic(AtomicOrdering::NotAtomic);
    } else if (auto* store = dyn_cast<StoreInst>(&instruction)) {
      store->setAtomic(AtomicOrdering::NotAtomic);
    } else if (auto* update = dyn_cast<AtomicRMWInst>(&instruction)) {
      lowerAtomicRMWInst(update);
    } else if (auto* swap = dyn_cast<AtomicCmpXchgInst>(&instruction)) {
      lowerAtomicCmpXchgInst(swap);
    } else {
      instruction.eraseFromParent();
    }
  }
}

}  // namespace dc::compiler
