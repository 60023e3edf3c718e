#include "compiler/targets/ptx/lower_orderings.hpp"

#include <llvm/Analysis/ValueTracking.h>
#include <llvm/IR/IRBuilder.h>
#include <llvm/IR/InlineAsm.h>
#include <llvm/IR/InstIterator.h>
#include <llvm/IR/IntrinsicsNVPTX.h>
#include <llvm/Transforms/Utils/BasicBlockUtils.h>
#include <llvm/Transforms/Utils/LowerAtomic.h>

#include "compiler/ir/group_ops.hpp"

namespace dc::compiler {
using namespace llvm;
namespace {

std::string scope_of(const Instruction& atomic) { return has_group_scope(atomic) ? "cta" : "gpu"; }

/// `membar` is sequential, and those of a whole GPU take turns.
void fence_before(Instruction* place, const Instruction& atomic, bool is_weak) {
  IRBuilder<> builder{place};
  if (is_weak) {
    auto* type = FunctionType::get(builder.getVoidTy(), false);
    builder.CreateCall(InlineAsm::get(type, "fence.acq_rel." + scope_of(atomic) + ";", "~{memory}", true));
  } else {
    builder.CreateIntrinsic(has_group_scope(atomic) ? Intrinsic::nvvm_membar_cta : Intrinsic::nvvm_membar_gl, {}, {});
  }
}

/// Unlike a fence, it does not wait for the thread's earlier stores.
void load_acquiring(LoadInst& load) {
  const bool is_long = load.getType()->isIntegerTy(64);
  auto* type = FunctionType::get(load.getType(), {load.getPointerOperandType()}, false);
  const std::string text = "ld.acquire." + scope_of(load) + (is_long ? ".b64" : ".b32") + " $0, [$1];";
  InlineAsm* instruction = InlineAsm::get(type, text, is_long ? "=l,l,~{memory}" : "=r,l,~{memory}", true);
  load.replaceAllUsesWith(IRBuilder<>{&load}.CreateCall(instruction, {load.getPointerOperand()}));
  load.eraseFromParent();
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

bool may_touch_stack(const Instruction& instruction) {
  SmallVector<const Value*> objects;
  getUnderlyingObjects(instruction.getOperand(0), objects, nullptr, 0);
  return any_of(objects,
                [](const Value* each) { return isa<AllocaInst, LoadInst, IntToPtrInst, ExtractValueInst>(each); });
}

bool is_acquiring_load(const Instruction& instruction) {
  const auto* load = dyn_cast<LoadInst>(&instruction);
  return load != nullptr && load->getOrdering() == AtomicOrdering::Acquire && load->getPointerAddressSpace() == 0 &&
         (load->getType()->isIntegerTy(32) || load->getType()->isIntegerTy(64)) && !may_touch_stack(*load);
}

void make_plain(Instruction& atomic) {
  if (auto* update = dyn_cast<AtomicRMWInst>(&atomic)) {
    lowerAtomicRMWInst(update);
  } else {
    lowerAtomicCmpXchgInst(cast<AtomicCmpXchgInst>(&atomic));
  }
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
  make_plain(*plain);
}

/// LLVM sends a load through that cache if all of its `objects` are constants, or parameters that are only read and
/// have no alias. A constant needs no atomic load, but the host may write to a parameter meanwhile.
void keep_from_read_only_cache(LoadInst& load, ArrayRef<const Value*> objects) {
  const auto is_constant = [](const Value* each) {
    const auto* global = dyn_cast<GlobalVariable>(each);
    return global != nullptr && global->isConstant();
  };
  if (all_of(objects, is_constant)) load.setAtomic(AtomicOrdering::NotAtomic);
  for (Argument& parameter : load.getFunction()->args()) {
    if (is_contained(objects, &parameter)) parameter.removeAttr(Attribute::NoAlias);
  }
}

}  // namespace

void lower_orderings(Function& kernel, bool has_weak_orders) {
  SmallVector<Instruction*> doubtful;
  for (Instruction& instruction : instructions(kernel)) {
    if (isa<AtomicRMWInst, AtomicCmpXchgInst>(instruction) && may_touch_stack(instruction))
      doubtful.push_back(&instruction);
  }
  for (Instruction* atomic : doubtful) update_stack_plainly(*atomic);
  for (Instruction& instruction : make_early_inc_range(instructions(kernel))) {
    const auto is_weak = [&](AtomicOrdering ordering) {
      return has_weak_orders && ordering != AtomicOrdering::SequentiallyConsistent;
    };
    if (const auto* fence = dyn_cast<FenceInst>(&instruction)) {
      fence_before(&instruction, instruction, is_weak(fence->getOrdering()));
      instruction.eraseFromParent();
    } else if (has_weak_orders && is_acquiring_load(instruction)) {
      load_acquiring(cast<LoadInst>(instruction));
    } else if (instruction.isAtomic()) {
      const AtomicOrdering ordering = relax(instruction);
      if (isReleaseOrStronger(ordering)) fence_before(&instruction, instruction, is_weak(ordering));
      if (isAcquireOrStronger(ordering)) fence_before(instruction.getNextNode(), instruction, is_weak(ordering));
    }
  }
}

void lower_unshared_atomics(Function& kernel) {
  SmallVector<Instruction*> certain;
  for (Instruction& instruction : instructions(kernel)) {
    if (!isa<AtomicRMWInst, AtomicCmpXchgInst, LoadInst>(instruction) || !instruction.isAtomic()) continue;
    SmallVector<const Value*> objects;
    getUnderlyingObjects(instruction.getOperand(0), objects, nullptr, 0);
    if (auto* load = dyn_cast<LoadInst>(&instruction)) {
      keep_from_read_only_cache(*load, objects);
    } else if (all_of(objects, IsaPred<AllocaInst, ConstantPointerNull, UndefValue>)) {
      certain.push_back(&instruction);
    }
  }
  for (Instruction* atomic : certain) make_plain(*atomic);
}

}  // namespace dc::compiler
