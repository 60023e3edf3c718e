#include <llvm/Analysis/OptimizationRemarkEmitter.h>
#include <llvm/Analysis/TargetTransformInfo.h>
#include <llvm/Transforms/Utils/UnrollLoop.h>

#include "compiler/analysis/evolution.hpp"
#include "compiler/ir/group_ops.hpp"
#include "compiler/ir/math.hpp"
#include "compiler/passes/passes.hpp"
#include "compiler/variants/variant_passes.hpp"

namespace dc::compiler {
using namespace llvm;
namespace {

/// A kernel of this many instructions grows no further.
constexpr unsigned kLargeKernel = 4000;
/// A loop's body of this many gains nothing from being repeated.
constexpr unsigned kLargeBody = 80;

class LoopUnroller {
 public:
  explicit LoopUnroller(Function& kernel) : kernel_(in_loop_form(kernel)), evolution_(kernel) {}

  SmallVector<Loop*> innermost() const {
    SmallVector<Loop*> found = evolution_.loops.getLoopsInPreorder();
    erase_if(found, [](const Loop* loop) {
      return !loop->isInnermost() || !loop->isLoopSimplifyForm() || !loop->isSafeToClone();
    });
    return found;
  }

  /// `for (i = local_id; i < 1024; i += 256)` goes round four times in every item.
  bool count_iterations() {
    bool changed = false;
    for (Loop* loop : evolution_.loops.getLoopsInPreorder()) {
      BasicBlock* latch = loop->getLoopLatch();
      if (!loop->isLoopSimplifyForm() || loop->getExitingBlock() != latch) continue;
      const SCEV* repeats = evolution_.scalars.getBackedgeTakenCount(loop);
      auto* branch = dyn_cast<BranchInst>(latch->getTerminator());
      if (branch == nullptr || isa<SCEVCouldNotCompute, SCEVConstant>(repeats)) continue;
      const ConstantRange range = evolution_.scalars.getUnsignedRange(repeats);
      if (!range.isSingleElement() || range.getLower().getActiveBits() > 30) continue;
      evolution_.scalars.forgetTopmostLoop(loop);
      IRBuilder<> builder{branch};
      PHINode* turn = PHINode::Create(builder.getInt32Ty(), 2, "turn", loop->getHeader()->begin());
      turn->addIncoming(builder.getInt32(0), loop->getLoopPreheader());
      turn->addIncoming(builder.CreateAdd(turn, builder.getInt32(1), "", true, true), latch);
      branch->setCondition(
          builder.CreateICmp(loop->contains(branch->getSuccessor(0)) ? CmpInst::ICMP_NE : CmpInst::ICMP_EQ, turn,
                             builder.getInt32(range.getLower().getZExtValue())));
      changed = true;
    }
    return changed;
  }

  bool unroll_fully(Loop& loop, unsigned budget) {
    const std::uint64_t count = evolution_.scalars.getSmallConstantTripCount(&loop);
    if (count == 0 || count * size_of(loop) > budget || kernel_.getInstructionCount() > kLargeKernel) return false;
    return unroll(loop, count, false);
  }

  void unroll_by(Loop& loop, unsigned count) {
    const unsigned most = evolution_.scalars.getSmallConstantMaxTripCount(&loop);
    if (loop.getNumBlocks() > 1 || size_of(loop) > kLargeBody || (most != 0 && most < 2 * count)) return;
    if (!evolution_.scalars.hasLoopInvariantBackedgeTakenCount(&loop) ||
        any_of(*loop.getHeader(), [](const Instruction& each) { return is_collective(&each); })) {
      return;
    }
    const bool has_rest = evolution_.scalars.getSmallConstantTripMultiple(&loop) % count != 0;
    const TargetTransformInfo costs{kernel_.getDataLayout()};
    // What is left over comes last, so that the first iterations keep their alignment.
    if (has_rest &&
        !UnrollRuntimeLoopRemainder(&loop, count, true, true, false, true, &evolution_.loops, &evolution_.scalars,
                                    &evolution_.dominators, &evolution_.assumptions, &costs, true)) {
      return;
    }
    unroll(loop, count, has_rest);
  }

 private:
  static Function& in_loop_form(Function& kernel) {
    run_llvm_passes(kernel, "loop-simplify,lcssa");
    return kernel;
  }

  static unsigned size_of(const Loop& loop) {
    constexpr unsigned kMathSize = 30;
    unsigned size = 0;
    for (const BasicBlock* block : loop.blocks()) {
      for (const Instruction& each : *block) size += as_math(&each) != nullptr ? kMathSize : 1;
    }
    return size;
  }

  /// With `is_multiple`, the count of iterations is one of `count`, whether or not LLVM can tell.
  bool unroll(Loop& loop, unsigned count, bool is_multiple) {
    const TargetTransformInfo costs{kernel_.getDataLayout()};
    OptimizationRemarkEmitter remarks{&kernel_};
    BasicBlock* header = loop.getHeader();
    const LoopUnrollResult result =
        UnrollLoop(&loop, {count, true, false, false, false, true}, &evolution_.loops, &evolution_.scalars,
                   &evolution_.dominators, &evolution_.assumptions, &costs, &remarks, true);
    if (result == LoopUnrollResult::PartiallyUnrolled && is_multiple) {
      for (BasicBlock* block : evolution_.loops.getLoopFor(header)->blocks()) {
        auto* branch = cast<BranchInst>(block->getTerminator());
        if (block == loop.getLoopLatch() || branch->isUnconditional()) continue;
        branch->setCondition(ConstantInt::getBool(header->getContext(), loop.contains(branch->getSuccessor(0))));
      }
    }
    return result != LoopUnrollResult::Unmodified;
  }

  Function& kernel_;
  Evolution evolution_;
};

}  // namespace

void unroll_short_loops(Function& kernel, unsigned budget, Machine machine) {
  constexpr int kDeepestNest = 4;
  for (int depth = 0; depth < kDeepestNest; ++depth) {
    tidy_variant(kernel, machine);
    LoopUnroller unroller{kernel};
    bool changed = unroller.count_iterations();
    for (Loop* loop : unroller.innermost()) changed = unroller.unroll_fully(*loop, budget) || changed;
    if (!changed) return;
  }
  tidy_variant(kernel, machine);
}

void unroll_long_loops(Function& kernel, unsigned count) {
  if (count == 1) return;
  LoopUnroller unroller{kernel};
  for (Loop* loop : unroller.innermost()) unroller.unroll_by(*loop, count);
}

}  // namespace dc::compiler
