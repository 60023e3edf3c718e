/// Branches need no help: LLVM neither copies nor merges a convergent call. Loops do. In
///
///   while (...) { if (found) { n = subgroup_sum(1); break; } }
///
/// the source has lanes that leave in different iterations call separately, but no path leads from the call back to the
/// loop's start, so to LLVM it comes after the loop.
#include <llvm/Analysis/LoopInfo.h>
#include <llvm/IR/DebugInfoMetadata.h>
#include <llvm/IR/Dominators.h>
#include <llvm/IR/Module.h>

#include "compiler/passes/group_passes.hpp"
#include "compiler/passes/passes.hpp"

namespace dc::compiler {
using namespace llvm;
namespace {

using Functions = SmallPtrSet<const Value*, 16>;

/// The calls that are subgroup operations or lead to one.
SmallVector<CallInst*> meetings_in(Function& function, const Functions& holders) {
  SmallVector<CallInst*> calls = calls_in(function);
  erase_if(calls, [&](const CallInst* call) {
    return !as_subgroup_op(call) && !holders.contains(call->getCalledOperand()->stripPointerCastsAndAliases());
  });
  return calls;
}

bool is_named(const BasicBlock& block, std::initializer_list<StringRef> names) {
  return is_contained(names, block.getName().rtrim("0123456789"));
}

/// For a call after the loop's last block: whether Clang's block for the loop's end, or a label, is still to come.
bool precedes_end(const Loop& loop, const CallInst& call) {
  if (!is_named(*loop.getHeader(), {"for.cond", "while.cond", "while.body", "do.body"})) return false;
  const BasicBlock* block = call.getParent();
  while (!loop.contains(block->getPrevNode())) block = block->getPrevNode();
  for (int depth = 0;; block = block->getNextNode()) {
    const bool is_endless =
        is_named(*block, {"while.body"}) && none_of(predecessors(block), [](const BasicBlock* before) {
          return is_named(*before, {"while.cond", "land.end", "lor.end", "cond.end"});
        });
    if (is_endless || is_named(*block, {"for.cond", "while.cond", "do.body"})) ++depth;
    if (is_named(*block, {"for.end", "while.end", "do.end"})) --depth;
    const bool is_label = block->hasName() && !block->getName().contains('.') && !is_named(*block, {"cleanup"});
    if (depth < 0 || is_label) return false;
    if (block == call.getParent()) return true;
  }
}

std::pair<unsigned, unsigned> place_of(const DILocation* where) { return {where->getLine(), where->getColumn()}; }

/// Whether `call` stands between the start and the end of the loop's statement. Blocks are in the source's order.
bool is_written_in(const Loop& loop, const CallInst& call) {
  const auto rest = make_range(call.getParent()->getIterator(), call.getFunction()->end());
  if (any_of(rest, [&](const BasicBlock& later) { return loop.contains(&later); })) return true;
  for (const BasicBlock* block : loop.blocks()) {
    const MDNode* id = loop.isLoopLatch(block) ? block->getTerminator()->getMetadata(LLVMContext::MD_loop) : nullptr;
    if (id == nullptr || id->getNumOperands() < 3 || !call.getDebugLoc()) continue;
    const auto* start = dyn_cast<DILocation>(id->getOperand(1));
    const auto* end = dyn_cast<DILocation>(id->getOperand(2));
    if (start == nullptr || end == nullptr || place_of(start) >= place_of(end)) continue;  // As within a macro.
    return place_of(start) < place_of(call.getDebugLoc()) && place_of(call.getDebugLoc()) < place_of(end);
  }
  return precedes_end(loop, call);
}

/// Gives each call an edge, never taken, back to the start of each loop that it is written in and does not belong to.
void pull_into_loops(Function& function, ArrayRef<CallInst*> calls) {
  const DominatorTree dominators{function};
  const LoopInfo loops{dominators};
  const SmallVector<Loop*, 4> outer_first = loops.getLoopsInPreorder();
  SmallVector<std::pair<CallInst*, BasicBlock*>> edges;
  for (CallInst* call : calls) {
    const BasicBlock* inside = call->getParent();
    for (const Loop* loop : reverse(outer_first)) {
      if (loop->contains(call) || loop->contains(inside) ||
          !dominators.dominates(loop->getHeader(), call->getParent())) {
        continue;
      }
      if (!is_written_in(*loop, *call)) continue;
      inside = edges.emplace_back(call, loop->getHeader()).second;
    }
  }
  for (const auto& [call, header] : edges) {
    BasicBlock* block = call->getParent();
    BasicBlock* rest = block->splitBasicBlock(call->getNextNode());
    block->getTerminator()->eraseFromParent();
    IRBuilder<> builder{block};
    builder.SetCurrentDebugLocation(call->getDebugLoc());
    builder.CreateCondBr(emit_pin(builder, kOpaque, {builder.getFalse()}), header, rest);
    for (PHINode& phi : header->phis()) phi.addIncoming(&phi, block);
  }
}

/// Hides from LLVM which paths through a loop go on to leave it. The test at the loop's start stays visible, since
/// every path leads there, and so a counted loop can still be unrolled.
void pin_loops(Function& function, ArrayRef<CallInst*> calls) {
  const DominatorTree dominators{function};
  const LoopInfo loops{dominators};
  for (const Loop* loop : loops.getLoopsInPreorder()) {
    if (none_of(calls, [&](const CallInst* call) { return loop->contains(call); })) continue;
    IRBuilder<> builder{&*loop->getHeader()->getFirstInsertionPt()};
    emit_pin(builder, kConverge, {});
    for (BasicBlock* block : drop_begin(loop->blocks())) {
      auto* branch = dyn_cast<BranchInst>(block->getTerminator());
      const bool leaves = any_of(successors(block), [&](const BasicBlock* next) {
        return !loop->contains(next) && !isa<UnreachableInst>(next->getTerminator());
      });
      if (!leaves || branch == nullptr || callee_name(branch->getCondition()) == kOpaque) continue;
      builder.SetInsertPoint(branch);
      branch->setCondition(emit_pin(builder, kOpaque, {branch->getCondition()}));
    }
  }
}

}  // namespace

void pin_convergence(Module& module) {
  describe_group_calls(module);
  Functions holders;
  for (bool grew = true; grew;) {
    grew = false;
    for (Function& function : module) {
      if (!holders.contains(&function) && !meetings_in(function, holders).empty())
        grew = holders.insert(&function).second;
    }
  }
  for (Function& function : module) {
    if (!holders.contains(&function)) continue;
    pull_into_loops(function, meetings_in(function, holders));
    if (any_of(function, [](const BasicBlock& block) { return isa<SwitchInst>(block.getTerminator()); })) {
      function.removeFnAttr(Attribute::OptimizeNone);
      run_llvm_passes(function, "lower-switch");
    }
    pin_loops(function, meetings_in(function, holders));
  }
}

void unpin_convergence(Function& kernel) {
  for (CallInst* call : calls_in(kernel)) {
    if (callee_name(call) == kOpaque) {
      replace_and_erase(call, call->getArgOperand(0));
    } else if (callee_name(call) == kConverge) {
      call->eraseFromParent();
    }
  }
}

}  // namespace dc::compiler
