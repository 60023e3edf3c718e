/// The order in which a vector of work-items visits a kernel's blocks.
///
/// The kernel's body and each loop's body is a region: an acyclic graph of steps, where a step is a block or a whole
/// inner loop. Steps are numbered so that edges go forward and what a step dominates follows it directly. Every lane
/// that is still in the region waits at some step, and the vector always goes on to the lowest step at which a lane may
/// wait. A branch that all lanes take the same way therefore stays a branch, and only divergent ones run both sides.
/// (Moll and Hack, "Partial Control-Flow Linearization", PLDI 2018.)
#pragma once

#include <llvm/ADT/DenseMap.h>
#include <llvm/ADT/STLFunctionalExtras.h>
#include <llvm/ADT/SmallPtrSet.h>
#include <llvm/Analysis/LoopInfo.h>
#include <llvm/IR/Dominators.h>

#include <map>
#include <optional>
#include <vector>

namespace dc::compiler {

struct Step {
  llvm::BasicBlock* block = nullptr;  ///< Or the header of `loop`.
  llvm::Loop* loop = nullptr;
  bool diverges = false;  ///< Its lanes may leave by different edges.
  bool has_all = false;   ///< Every lane of the region is here.
  bool may_idle = false;  ///< The vector may come here although no lane does.
  unsigned skip_to = 0;   ///< Where to go on then.
  /// An earlier step that has exactly the same lanes.
  std::optional<unsigned> same_lanes_as;
  /// Where the vector goes on after lanes left for a block; after a return, under null. One place if `diverges`.
  llvm::SmallDenseMap<llvm::BasicBlock*, unsigned, 2> next;
};

struct Region {
  std::vector<Step> steps;
  bool diverges = false;  ///< A loop that lanes may leave at different times or places.

  /// Stands for the back edge and for every way out.
  unsigned end() const { return static_cast<unsigned>(steps.size()); }
};

class ControlPlan {
 public:
  using Diverges = llvm::function_ref<bool(const llvm::BranchInst&)>;

  /// Needs: reducible control flow without `switch`, and loops in simplified and LCSSA form.
  ControlPlan(llvm::Function& kernel, const llvm::DominatorTree& dominators, const llvm::LoopInfo& loops,
              Diverges diverges);

  /// Of a loop's body, or with null of the kernel's.
  const Region& region(const llvm::Loop* loop) const { return regions_.at(loop); }

  /// Whether lanes may reach `block` by different edges, or in different iterations, before it runs.
  bool merges_lanes(const llvm::BasicBlock* block) const { return merges_.contains(block); }

 private:
  void plan(llvm::Loop* loop, Diverges diverges);
  void order_steps(llvm::Loop* loop, Region& region) const;

  const llvm::LoopInfo& loops_;
  std::vector<llvm::BasicBlock*> order_;  ///< Topological without back edges, each dominator subtree in one piece.
  std::map<const llvm::Loop*, Region> regions_;
  llvm::SmallPtrSet<const llvm::BasicBlock*, 16> merges_;
};

}  // namespace dc::compiler
