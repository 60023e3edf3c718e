#include <llvm/ADT/PostOrderIterator.h>
#include <llvm/ADT/SetVector.h>
#include <llvm/Analysis/CFG.h>
#include <llvm/Analysis/PostDominators.h>
#include <llvm/IR/InstIterator.h>
#include <llvm/IR/IntrinsicInst.h>
#include <llvm/Transforms/Utils/BasicBlockUtils.h>
#include <llvm/Transforms/Utils/Cloning.h>
#include <llvm/Transforms/Utils/Local.h>

#include <cmath>

#include "compiler/analysis/shapes.hpp"
#include "compiler/compile_error.hpp"
#include "compiler/ir/flow.hpp"
#include "compiler/ir/group_ops.hpp"
#include "compiler/passes/passes.hpp"
#include "compiler/variants/variant_passes.hpp"

namespace dc::compiler {
using namespace llvm;
namespace {

/// Flow that items enter together, by the terminator of one block, and leave for one block.
struct Detour {
  BasicBlock* from;
  BasicBlock* to;
  SmallSetVector<BasicBlock*, 8> blocks{};  ///< Between those two.

  bool holds(BasicBlock* block) const { return block == from || blocks.contains(block); }
};

/// Ensures: one block returns and does nothing else, the entry does not branch, and loops have LLVM's usual form.
void give_one_exit(Function& kernel) {
  run_llvm_passes(kernel, "lower-switch");
  removeUnreachableBlocks(kernel);
  split_after_stack_objects(kernel);
  BasicBlock* exit = BasicBlock::Create(kernel.getContext(), "exit", &kernel);
  for (BasicBlock& block : kernel) {
    if (&block == exit || !succ_empty(&block)) continue;
    block.getTerminator()->eraseFromParent();
    BranchInst::Create(exit, &block);
  }
  ReturnInst::Create(kernel.getContext(), exit);
  run_llvm_passes(kernel, "loop-simplify,lcssa");
}

class Detours {
 public:
  Detours(Function& kernel, const Shapes& shapes) : dominators_(kernel), followers_(kernel) {
    for (BasicBlock* block : ReversePostOrderTraversal<Function*>{&kernel}) {
      const auto* branch = dyn_cast<BranchInst>(block->getTerminator());
      if (branch == nullptr || branch->isUnconditional() || shapes.of(branch->getCondition()).is_uniform()) continue;
      if (!hold(block)) is_possible = is_possible && enclose(block);
    }
    for (const Detour& detour : all) {
      for (const BasicBlock* block : detour.blocks) {
        is_possible = is_possible && none_of(*block, [](const Instruction& each) { return is_barrier(&each); });
      }
    }
  }

  bool hold(BasicBlock* block) const {
    return any_of(all, [&](const Detour& detour) { return detour.holds(block); });
  }

  std::vector<Detour> all;  ///< No two share a block, but one may lead to where the next starts.
  bool is_possible = true;

 private:
  /// Finds a small one around a divergent branch.
  bool enclose(BasicBlock* block) {
    for (const DomTreeNode* from = dominators_.getNode(block); from != nullptr; from = from->getIDom()) {
      for (const DomTreeNode* to = followers_.getNode(block)->getIDom(); to != nullptr && to->getBlock() != nullptr;
           to = to->getIDom()) {
        Detour detour{from->getBlock(), to->getBlock()};
        if (!fill(detour) || !detour.holds(block) || !swallows_what_it_meets(detour)) continue;
        erase_if(all, [&](const Detour& other) { return detour.holds(other.from); });
        all.push_back(std::move(detour));
        return true;
      }
    }
    return false;
  }

  /// False if there is another way in or out.
  static bool fill(Detour& detour) {
    const auto go_on = [&](BasicBlock* block) {
      for (BasicBlock* next : successors(block)) {
        if (next != detour.to) detour.blocks.insert(next);
      }
    };
    go_on(detour.from);
    for (std::size_t done = 0; done < detour.blocks.size();) go_on(detour.blocks[done++]);
    return detour.from != detour.to && all_of(detour.blocks, [&](BasicBlock* block) {
             return block != detour.from && !succ_empty(block) &&
                    all_of(predecessors(block), [&](BasicBlock* earlier) { return detour.holds(earlier); });
           });
  }

  bool swallows_what_it_meets(const Detour& detour) const {
    const auto is_held = [&](BasicBlock* block) { return detour.holds(block); };
    return all_of(all, [&](const Detour& other) {
      return is_held(other.from) ? all_of(other.blocks, is_held) : none_of(other.blocks, is_held);
    });
  }

  DominatorTree dominators_;
  PostDominatorTree followers_;
};

bool is_reducible(Function& kernel) {
  const DominatorTree dominators{kernel};
  ReversePostOrderTraversal<Function*> order{&kernel};
  return !containsIrreducibleCFG<const BasicBlock*>(order, LoopInfo{dominators});
}

LaneLayout layout_of(Neighbours neighbours) {
  return {neighbours.count, neighbours.is_aligned ? LaneOrder::WholeRows : LaneOrder::Rows, true, neighbours.axis};
}

/// What `__restrict` has promised holds within one item.
void drop_alias_scopes(Function& kernel) {
  for (Instruction& each : make_early_inc_range(instructions(kernel))) {
    each.setMetadata(LLVMContext::MD_alias_scope, nullptr);
    each.setMetadata(LLVMContext::MD_noalias, nullptr);
    if (isa<NoAliasScopeDeclInst>(each)) each.eraseFromParent();
  }
}

class Jammer {
 public:
  Jammer(Function& kernel, Neighbours neighbours)
      : kernel_(kernel), axis_(neighbours.axis), others_(neighbours.count - 1) {}

  /// An aligned value is the first item's plus a constant, in which form later passes can tell its neighbours.
  void repeat(Instruction& instruction, Shape shape) {
    const bool is_id = as_position(&instruction).has_value();
    const bool is_spaced = is_id || (shape.aligned && !isa<PHINode>(instruction));
    Instruction* last = &instruction;
    for (const auto [index, other] : enumerate(others_)) {
      Instruction* copy = is_spaced ? further(instruction, (index + 1) * *shape.stride)
                                    : copies_.emplace_back(index, instruction.clone()).second;
      copy->insertAfter(last);
      other[&instruction] = last = copy;
    }
  }

  /// Needs: the first and the last of `blocks` are the only ways in and out, and the last leads to a block of its own.
  void repeat(ArrayRef<BasicBlock*> blocks) {
    Instruction* onward = blocks.back()->getTerminator();
    BasicBlock* after = onward->getSuccessor(0);
    for (const auto [index, other] : enumerate(others_)) {
      for (BasicBlock* block : blocks) {
        BasicBlock* copy = CloneBasicBlock(block, other, "", &kernel_);
        copy->moveBefore(after);
        other[block] = copy;
        for (Instruction& each : *copy) copies_.emplace_back(index, &each);
      }
      links_.emplace_back(onward, cast<BasicBlock>(other[blocks.front()]));
      onward = cast<BasicBlock>(other[blocks.back()])->getTerminator();
    }
  }

  void finish() {
    for (const auto& [index, copy] : copies_) {
      RemapInstruction(copy, others_[index], RF_IgnoreMissingLocals | RF_NoModuleLevelChanges);
    }
    for (const auto& [branch, next] : links_) branch->setSuccessor(0, next);
  }

  /// Ensures: the ids along the axis are asked for in the entry block.
  void hoist_ids() {
    for (CallInst* call : calls_in(kernel_)) {
      const std::optional<PositionQuery> query = as_position(call);
      if (query && query->axis == axis_ && query->position <= Position::LocalId) {
        call->moveBefore(kernel_.getEntryBlock().getTerminator());
      }
    }
  }

 private:
  static Instruction* further(Instruction& first, std::uint64_t distance) {
    BinaryOperator* sum = BinaryOperator::CreateNSWAdd(&first, ConstantInt::get(first.getType(), distance));
    sum->setHasNoUnsignedWrap();
    return sum;
  }

  Function& kernel_;
  unsigned axis_;
  std::vector<ValueToValueMapTy> others_;  ///< For each item after the first, its values.
  std::vector<std::pair<std::size_t, Instruction*>> copies_;
  std::vector<std::pair<Instruction*, BasicBlock*>> links_;
};

/// Gives the blocks of a detour in the form that `Jammer::repeat` needs.
SmallVector<BasicBlock*> isolate_detour(const Detour& detour) {
  SmallVector<BasicBlock*> blocks{detour.from->splitBasicBlock(detour.from->getTerminator(), "own")};
  append_range(blocks, detour.blocks);
  SmallVector<BasicBlock*> leaving;
  copy_if(blocks, std::back_inserter(leaving),
          [&](BasicBlock* block) { return is_contained(successors(block), detour.to); });
  BasicBlock* last = blocks.emplace_back(SplitBlockPredecessors(detour.to, leaving, ".own"));
  last->splitBasicBlock(last->getTerminator(), "together");
  return blocks;
}

}  // namespace

std::optional<double> divergent_part(Function& kernel, Neighbours neighbours) {
  give_one_exit(kernel);
  if (!is_reducible(kernel)) return std::nullopt;
  const Shapes shapes{kernel, layout_of(neighbours)};
  const Detours detours{kernel, shapes};
  if (!detours.is_possible) return std::nullopt;
  double work = 0;
  double apart = 0;
  for (BasicBlock& block : kernel) {
    const double own = static_cast<double>(block.size()) * std::pow(16.0, shapes.loops().getLoopDepth(&block));
    work += own;
    if (any_of(detours.all, [&](const Detour& detour) { return detour.blocks.contains(&block); })) apart += own;
  }
  return apart / work;
}

void jam(Function& kernel, Neighbours neighbours) {
  if (neighbours.count == 1) return;
  drop_alias_scopes(kernel);
  give_one_exit(kernel);
  Jammer jammer{kernel, neighbours};
  jammer.hoist_ids();
  if (!is_reducible(kernel)) throw CompileError("a goto or a case label jumps into a loop");
  const Shapes shapes{kernel, layout_of(neighbours)};
  const Detours detours{kernel, shapes};
  if (!detours.is_possible) throw CompileError("neighbouring items may take different ways to a barrier");

  std::vector<std::pair<Instruction*, Shape>> differing;
  for (BasicBlock& block : kernel) {
    if (any_of(detours.all, [&](const Detour& detour) { return detour.blocks.contains(&block); })) continue;
    for (Instruction& each : block) {
      if (!each.isTerminator() && !shapes.of(&each).is_uniform()) differing.emplace_back(&each, shapes.of(&each));
    }
  }
  std::vector<SmallVector<BasicBlock*>> isolated;
  transform(detours.all, std::back_inserter(isolated), isolate_detour);
  for (const auto& [each, shape] : differing) jammer.repeat(*each, shape);
  for (const SmallVector<BasicBlock*>& blocks : isolated) jammer.repeat(blocks);
  jammer.finish();
}

}  // namespace dc::compiler
