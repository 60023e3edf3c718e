#include <dotcompute/code_abi.h>
#include <llvm/ADT/PostOrderIterator.h>
#include <llvm/ADT/SetVector.h>
#include <llvm/Analysis/CFG.h>
#include <llvm/Analysis/ValueTracking.h>
#include <llvm/IR/InstIterator.h>
#include <llvm/IR/IntrinsicInst.h>
#include <llvm/IR/Module.h>
#include <llvm/IR/ProfDataUtils.h>
#include <llvm/Transforms/Utils/Cloning.h>
#include <llvm/Transforms/Utils/Local.h>

#include "compiler/ir/math.hpp"
#include "compiler/passes/passes.hpp"
#include "compiler/targets/cpu/vectorizer/widen_control.hpp"

namespace dc::compiler {
using namespace llvm;
namespace {

/// The entry holds two versions of the kernel, each with its own stack objects, and spills come on top.
constexpr std::uint64_t kMaxVectorPrivateBytes = DC_CPU_STACK_BYTES / 4;

void canonicalize(Function& kernel) {
  run_llvm_passes(kernel, "lower-switch");
  removeUnreachableBlocks(kernel);  // Also folds a branch whose two edges go to one block.
  run_llvm_passes(kernel, "loop-simplify,lcssa");
}

/// A return, perhaps after reporting a trap.
bool ends_item(const BasicBlock& block) {
  return isa<ReturnInst, UnreachableInst>(block.getTerminator()) && all_of(block, [](const Instruction& each) {
           return each.isTerminator() || each.isLifetimeStartOrEnd() || !each.mayWriteToMemory() ||
                  (isa<CallInst>(each) && cast<CallInst>(each).hasFnAttr(Attribute::Cold));
         });
}

/// The side that is all but certain, as the interior of a variant is.
std::optional<unsigned> certain_side(const BranchInst& branch) {
  constexpr std::uint64_t kOdds = 1000;
  std::uint64_t then = 0;
  std::uint64_t otherwise = 0;
  if (!extractBranchWeights(branch, then, otherwise)) return std::nullopt;
  if (then > kOdds * otherwise) return 0;
  return otherwise > kOdds * then ? std::optional{1U} : std::nullopt;
}

/// Turns the bounds checks at the kernel's start into expectations, so that what follows needs no mask. It stops at
/// the first thing that could not, or should not, be done again by the masked version.
void expect_bounds_checks(Function& kernel, const VectorTarget& target) {
  const Shapes shapes{kernel, target.layout()};
  const auto is_cheap_to_repeat = [&](const Instruction& each) {
    if (each.mayWriteToMemory() && !isa<AssumeInst>(each)) return false;
    return shapes.of(&each).is_uniform() || (!each.mayReadFromMemory() && as_math(&each) == nullptr);
  };
  LLVMContext& context = kernel.getContext();
  const FunctionCallee expect =
      kernel.getParent()->getOrInsertFunction(kExpectAll, Type::getVoidTy(context), Type::getInt1Ty(context));

  for (BasicBlock* block = &kernel.getEntryBlock(); shapes.loops().getLoopFor(block) == nullptr;) {
    auto* branch = dyn_cast<BranchInst>(block->getTerminator());
    if (branch == nullptr || !all_of(*block, is_cheap_to_repeat)) return;
    const std::optional<unsigned> certain = certain_side(*branch);
    const unsigned onward = certain.value_or(branch->isConditional() && ends_item(*branch->getSuccessor(0)) ? 1 : 0);
    BasicBlock* next = branch->getSuccessor(onward);
    if (branch->isConditional() && !certain && !ends_item(*branch->getSuccessor(1 - onward))) return;
    if (branch->isConditional() && !shapes.of(branch->getCondition()).is_uniform()) {
      IRBuilder<> builder{branch};
      builder.CreateCall(expect, {onward == 0 ? branch->getCondition() : builder.CreateNot(branch->getCondition())});
      branch->setCondition(builder.getInt1(onward == 0));
      ConstantFoldTerminator(block);
    }
    block = next;
  }
}

/// Whether `value` is the same in each iteration, unless another item changes memory.
bool repeats(const Value* value, const Loop& loop, unsigned depth = 0) {
  const auto* step = dyn_cast<Instruction>(value);
  if (step == nullptr || !loop.contains(step)) return true;
  if (isa<PHINode>(step) || step->isAtomic()) return false;
  return depth > 8 || all_of(step->operands(), [&](const Value* each) { return repeats(each, loop, depth + 1); });
}

/// Whether the result of `source` could decide a branch of the loop.
bool steers(const Instruction& source, const Loop& loop) {
  SmallSetVector<const Instruction*, 16> reached;
  reached.insert(&source);
  for (unsigned i = 0; i < reached.size(); ++i) {
    for (const User* user : reached[i]->users()) {
      if (loop.contains(cast<Instruction>(user))) reached.insert(cast<Instruction>(user));
    }
  }
  return any_of(reached, [](const Instruction* each) {
    const auto* store = dyn_cast<StoreInst>(each);
    return each->isTerminator() || (store != nullptr && isa<AllocaInst>(getUnderlyingObject(store->getOperand(1))));
  });
}

bool acquires(const Instruction& each) {
  if (const auto* load = dyn_cast<LoadInst>(&each)) return isAcquireOrStronger(load->getOrdering());
  if (const auto* update = dyn_cast<AtomicRMWInst>(&each)) return isAcquireOrStronger(update->getOrdering());
  if (const auto* swap = dyn_cast<AtomicCmpXchgInst>(&each)) return isAcquireOrStronger(swap->getMergedOrdering());
  return false;
}

/// Whether a loop may wait for another item. That could be a neighbouring lane, which does not go on until the loop
/// ends. It may if it tries the same atomic operation again and again, or takes what some other operation could give
/// back. A loop that retries a relaxed compare-and-swap with new values does not wait.
bool spins(const Loop* loop) {
  const Function& kernel = *loop->getHeader()->getParent();
  const bool has_fence = any_of(instructions(kernel), [](const Instruction& each) { return isa<FenceInst>(each); });
  const auto waits = [&](const Instruction& each) {
    if (!(each.isAtomic() || each.isVolatile()) || each.use_empty() || !steers(each, *loop)) return false;
    const auto gives_back = [&](const Instruction& other) {
      return &other != &each && other.isAtomic() && !isa<LoadInst, FenceInst>(other) &&
             isPotentiallyReachable(&each, &other);
    };
    if ((acquires(each) || has_fence) && any_of(instructions(kernel), gives_back)) return true;
    const auto* update = dyn_cast<AtomicRMWInst>(&each);
    const bool counts =
        update != nullptr && is_contained({AtomicRMWInst::Add, AtomicRMWInst::Sub}, update->getOperation());
    return !counts && all_of(each.operands(), [&](const Value* operand) { return repeats(operand, *loop); });
  };
  return any_of(loop->blocks(), [&](const BasicBlock* block) { return any_of(*block, waits); });
}

}  // namespace

std::string obstacle_to_vectorizing(Function& kernel, unsigned width) {
  const DominatorTree dominators{kernel};
  const LoopInfo loops{dominators};
  ReversePostOrderTraversal<Function*> order{&kernel};
  if (containsIrreducibleCFG<const BasicBlock*>(order, loops)) return "a goto or a case label jumps into a loop";
  if (any_of(loops.getLoopsInPreorder(), spins)) return "a loop may wait for another item, as a spin lock does";
  if (const std::uint64_t bytes = private_bytes(kernel); bytes * width > kMaxVectorPrivateBytes) {
    return "its local variables take " + std::to_string(bytes) + " bytes, and a vector has room for " +
           std::to_string(kMaxVectorPrivateBytes / width) + " in each lane";
  }
  return "";
}

Function* vectorize(Function& kernel, const VectorTarget& target, Version version) {
  canonicalize(kernel);
  // Each version gets a copy of the kernel, and with it a scope of its own for debug information.
  ValueToValueMapTy map;
  Function* copy = CloneFunction(&kernel, map);
  if (version == Version::Hopeful) {
    expect_bounds_checks(*copy, target);
    canonicalize(*copy);
  }
  join_records(*copy, target);
  Function* wide = widen_kernel(*copy, target, version == Version::Masked);
  wide->setSubprogram(copy->getSubprogram());
  copy->eraseFromParent();
  removeUnreachableBlocks(*wide);
  return wide;
}

}  // namespace dc::compiler
