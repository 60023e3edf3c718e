#include "compiler/analysis/control_plan.hpp"

#include <llvm/ADT/PostOrderIterator.h>
#include <llvm/IR/Instructions.h>

#include <set>

#include "compiler/ir/group_ops.hpp"

namespace dc::compiler {
using namespace llvm;
namespace {

/// Where a step's lanes can go. Null stands for a return.
SmallVector<BasicBlock*> targets_of(const Step& step) {
  SmallVector<BasicBlock*> targets;
  if (step.loop != nullptr) {
    step.loop->getUniqueExitBlocks(targets);
  } else {
    for (BasicBlock* successor : successors(step.block)) {
      if (!is_contained(targets, successor)) targets.push_back(successor);
    }
  }
  if (targets.empty()) targets.push_back(nullptr);
  return targets;
}

/// A reverse post-order in which a way out comes before a way to a barrier, so that lanes which return are gone before
/// the others pass it.
std::vector<BasicBlock*> order_blocks(Function& kernel) {
  SmallPtrSet<const BasicBlock*, 16> before_barrier;
  const auto leads_to_barrier = [&](const BasicBlock* block) { return before_barrier.contains(block); };
  for (const BasicBlock* block : post_order(&kernel)) {
    const bool holds_one = any_of(*block, [](const Instruction& each) { return is_barrier(&each); });
    if (holds_one || any_of(successors(block), leads_to_barrier)) before_barrier.insert(block);
  }
  std::vector<BasicBlock*> order;
  SmallPtrSet<const BasicBlock*, 16> seen{&kernel.getEntryBlock()};
  for (SmallVector<BasicBlock*> path{&kernel.getEntryBlock()}; !path.empty();) {
    BasicBlock* next = nullptr;
    for (BasicBlock* each : successors(path.back())) {
      if (!seen.contains(each) && (next == nullptr || leads_to_barrier(each) > leads_to_barrier(next))) next = each;
    }
    if (next == nullptr) {
      order.push_back(path.pop_back_val());
    } else {
      seen.insert(path.emplace_back(next));
    }
  }
  std::ranges::reverse(order);
  return order;
}

/// The steps of a region by their blocks. Anything else, the region's own header included, is its end.
class StepIndex {
 public:
  explicit StepIndex(const Region& region) : end_(region.end()) {
    for (unsigned i = 0; i < end_; ++i) indices_[region.steps[i].block] = i;
  }

  unsigned of_target(const BasicBlock* block) const {
    const auto found = indices_.find(block);
    return found == indices_.end() || found->second == 0 ? end_ : found->second;
  }

 private:
  unsigned end_;
  DenseMap<const BasicBlock*, unsigned> indices_;
};

/// A step has the lanes of an earlier one if nothing from there on jumps past it and nothing before jumps in between.
void find_equal_lanes(Region& region, const StepIndex& index) {
  std::vector<unsigned> farthest(region.end());
  std::vector<unsigned> first_source(region.end() + 1, region.end());
  for (unsigned i = 0; i < region.end(); ++i) {
    for (const BasicBlock* target : targets_of(region.steps[i])) {
      const unsigned to = index.of_target(target);
      farthest[i] = std::max(farthest[i], to);
      first_source[to] = std::min(first_source[to], i);
    }
  }
  for (unsigned i = 1; i < region.end(); ++i) {
    unsigned start = first_source[i];
    unsigned at = i;
    while (at > start && farthest[at - 1] <= i) {
      if (--at > start) start = std::min(start, first_source[at]);
    }
    if (at == start) region.steps[i].same_lanes_as = start;
  }
}

}  // namespace

ControlPlan::ControlPlan(Function& kernel, const DominatorTree& dominators, const LoopInfo& loops, Diverges diverges)
    : loops_(loops) {
  // A block that follows a loop counts as a child of the whole loop, not of the block that exits to it.
  DenseMap<BasicBlock*, SmallVector<BasicBlock*, 2>> children;
  for (BasicBlock* block : order_blocks(kernel)) {
    if (block->isEntryBlock()) continue;
    BasicBlock* parent = dominators.getNode(block)->getIDom()->getBlock();
    for (const Loop* left = loops.getLoopFor(parent); left != nullptr && !left->contains(block);
         left = left->getParentLoop()) {
      parent = left->getHeader();
    }
    children[parent].push_back(block);
  }
  SmallVector<BasicBlock*> work{&kernel.getEntryBlock()};
  while (!work.empty()) {
    BasicBlock* block = order_.emplace_back(work.pop_back_val());
    append_range(work, reverse(children[block]));
  }
  plan(nullptr, diverges);
}

void ControlPlan::order_steps(Loop* loop, Region& region) const {
  for (BasicBlock* block : order_) {
    Loop* innermost = loops_.getLoopFor(block);
    const bool starts_inner = innermost != loop && loops_.isLoopHeader(block) && innermost->getParentLoop() == loop;
    if (innermost != loop && !starts_inner) continue;
    Step& step = region.steps.emplace_back();
    step.block = block;
    step.loop = starts_inner ? innermost : nullptr;
  }
}

void ControlPlan::plan(Loop* loop, Diverges diverges) {
  Region& region = regions_[loop];
  order_steps(loop, region);
  const StepIndex index{region};
  // For each step, the later ones at which lanes may be waiting while it runs.
  std::vector<std::set<unsigned>> waiting(region.end() + 1);
  std::vector<bool> idles(region.end() + 1);
  const auto go_on = [&](std::set<unsigned> pending) {
    const unsigned next = pending.extract(pending.begin()).value();
    for (const unsigned later : pending) idles[later] = true;
    waiting[next].merge(pending);
    return next;
  };

  for (unsigned i = 0; i < region.end(); ++i) {
    Step& step = region.steps[i];
    if (step.loop != nullptr) {
      plan(step.loop, diverges);
      step.diverges = regions_[step.loop].diverges;
    } else if (const auto* branch = dyn_cast<BranchInst>(step.block->getTerminator())) {
      step.diverges = branch->isConditional() && diverges(*branch);
    }
    const std::set<unsigned>& others = waiting[i];
    step.has_all = others.empty();
    step.may_idle = !step.has_all && idles[i];
    if (!step.has_all) step.skip_to = go_on(others);

    const SmallVector<BasicBlock*> targets = targets_of(step);
    for (BasicBlock* target : targets) {
      std::set<unsigned> pending = others;
      for (const BasicBlock* taken : targets) {
        if (step.diverges || taken == target) pending.insert(index.of_target(taken));
      }
      step.next[target] = go_on(std::move(pending));

      const unsigned to = index.of_target(target);
      if (step.diverges) idles[to] = true;
      if (to != region.end() && others.contains(to)) merges_.insert(target);
      if (loop != nullptr && !loop->contains(target) && (step.diverges || !step.has_all)) region.diverges = true;
    }
  }
  if (region.diverges) {
    SmallVector<BasicBlock*> exits;
    loop->getUniqueExitBlocks(exits);
    merges_.insert(exits.begin(), exits.end());
  }
  find_equal_lanes(region, index);
}

}  // namespace dc::compiler
