#include <llvm/ADT/PostOrderIterator.h>
#include <llvm/Analysis/ConstantFolding.h>
#include <llvm/Analysis/LoopInfo.h>
#include <llvm/IR/Dominators.h>
#include <llvm/IR/IntrinsicInst.h>
#include <llvm/IR/PatternMatch.h>
#include <llvm/Transforms/Utils/Local.h>

#include "compiler/ir/flow.hpp"
#include "compiler/variants/variant_passes.hpp"

namespace dc::compiler {
using namespace llvm;
using namespace llvm::PatternMatch;
namespace {

/// Whether it keeps the order of its operands, or combines truths. A test that is made of such steps cuts the grid
/// into a few large parts.
bool is_smooth(const Instruction& step) {
  const APInt* mask = nullptr;
  if (!step.getType()->isIntegerTy()) return false;
  if (match(&step, m_And(m_Value(), m_APInt(mask))) && mask->getActiveBits() > 24) return true;
  if (isa<BinaryOperator>(step) && step.getType()->isIntegerTy(1)) return step.isBitwiseLogicOp();
  return isa<ICmpInst, SelectInst, MinMaxIntrinsic, TruncInst, ZExtInst, SExtInst, FreezeInst>(step) ||
         step.isShift() ||
         is_contained({Instruction::Add, Instruction::Sub, Instruction::Mul, Instruction::Or}, step.getOpcode());
}

class Interior {
 public:
  Interior(Function& kernel, const std::array<bool, 3>& axes, const std::array<std::uint64_t, 3>& centre)
      : axes_(axes),
        centre_(centre),
        builder_(split_after_stack_objects(kernel)->getSinglePredecessor()->getTerminator()) {
    for (const auto& [load, offset] : scalar_loads(kernel)) scalars_[load] = offset;
  }

  /// The successor that items in the middle take; nothing if the branch is no test of a boundary.
  std::optional<unsigned> expect(const BranchInst& branch, const DominatorTree& dominators) {
    Value* condition = branch.getCondition();
    if (dependence(condition, 0) != Dependence::OnAxes) return std::nullopt;
    std::optional<bool> truth = usual_truth(condition);
    if (const auto* known = dyn_cast_or_null<ConstantInt>(at_centre(condition))) truth = known->isOne();
    if (!truth) truth = work_after(branch, 0, dominators) >= work_after(branch, 1, dominators);

    Value* test = builder_.CreateFreeze(at_start(condition));
    emit_interior(builder_, *truth ? test : builder_.CreateNot(test));
    return *truth ? 0 : 1;
  }

 private:
  enum class Dependence : std::uint8_t { None, OnAxes, Unknown };

  Dependence dependence(Value* value, unsigned depth) {
    constexpr unsigned kDeepest = 24;
    if (isa<ConstantInt>(value) || scalars_.contains(value)) return Dependence::None;
    if (const std::optional<PositionQuery> query = as_position(value)) {
      if (query->position == Position::LocalId) return Dependence::Unknown;
      return query->position == Position::GlobalId && axes_[query->axis] ? Dependence::OnAxes : Dependence::None;
    }
    auto* step = dyn_cast<Instruction>(value);
    if (step == nullptr || depth > kDeepest || !is_smooth(*step)) return Dependence::Unknown;
    if (const auto known = dependences_.find(step); known != dependences_.end()) return known->second;
    Dependence found = Dependence::None;
    for (Value* input : inputs(*step)) found = std::max(found, dependence(input, depth + 1));
    return dependences_[step] = found;
  }

  static User::op_range inputs(Instruction& step) {
    return isa<CallInst>(step) ? cast<CallInst>(step).args() : step.operands();
  }

  /// Null if it is not known.
  Constant* at_centre(Value* value) {
    if (auto* constant = dyn_cast<Constant>(value)) return constant;
    if (scalars_.contains(value)) return nullptr;
    if (const std::optional<PositionQuery> query = as_position(value)) {
      const bool is_known = query->position == Position::GlobalId && centre_[query->axis] != 0;
      return is_known ? builder_.getInt64(centre_[query->axis]) : nullptr;
    }
    if (const auto known = centres_.find(value); known != centres_.end()) return known->second;
    auto* step = cast<Instruction>(value);
    SmallVector<Constant*> operands;
    for (Value* operand : step->operands()) operands.push_back(at_centre(operand));
    Constant* result =
        is_contained(operands, nullptr) ? nullptr : ConstantFoldInstOperands(step, operands, step->getDataLayout());
    return centres_[value] = result;
  }

  /// Few items are at one place.
  std::optional<bool> usual_truth(Value* condition) {
    if (const auto* compare = dyn_cast<ICmpInst>(condition); compare != nullptr && compare->isEquality()) {
      return compare->getPredicate() == CmpInst::ICMP_NE;
    }
    return std::nullopt;
  }

  static std::size_t work_after(const BranchInst& branch, unsigned side, const DominatorTree& dominators) {
    BasicBlock* first = branch.getSuccessor(side);
    if (first->getSinglePredecessor() == nullptr) return 0;
    SmallVector<BasicBlock*> blocks;
    dominators.getDescendants(first, blocks);
    std::size_t work = 0;
    for (const BasicBlock* block : blocks) work += block->size();
    return work;
  }

  /// A copy ahead of everything. It may be computed for an item that would never have come to the original.
  Value* at_start(Value* value) {
    auto* step = dyn_cast<Instruction>(value);
    if (step == nullptr) return value;
    if (Value* known = copies_.lookup(step)) return known;
    Instruction* copy = step->clone();
    if (scalars_.contains(step)) {
      const Function& kernel = *step->getFunction();
      copy->setOperand(0,
                       builder_.CreatePtrAdd(kernel.getArg(kernel.arg_size() - 1), builder_.getInt64(scalars_[step])));
    } else {
      for (Use& input : inputs(*copy)) input.set(at_start(input));
    }
    copy->dropPoisonGeneratingAnnotations();
    copy->dropUBImplyingAttrsAndMetadata();
    return copies_[step] = builder_.Insert(copy);
  }

  std::array<bool, 3> axes_;
  std::array<std::uint64_t, 3> centre_;
  IRBuilder<> builder_;
  DenseMap<const Value*, std::uint64_t> scalars_;
  DenseMap<const Value*, Dependence> dependences_;
  DenseMap<const Value*, Constant*> centres_;
  DenseMap<const Value*, Value*> copies_;
};

}  // namespace

void emit_interior(IRBuilderBase& builder, Value* truth) {
  Module& module = *builder.GetInsertBlock()->getModule();
  builder.CreateCall(module.getOrInsertFunction(kInterior, builder.getVoidTy(), builder.getInt1Ty()), {truth});
}

void expect_interior(Function& kernel, const std::array<bool, 3>& axes, const std::array<std::uint64_t, 3>& centre) {
  Interior interior{kernel, axes, centre};
  const DominatorTree dominators{kernel};
  const LoopInfo loops{dominators};
  SmallPtrSet<const BasicBlock*, 32> reached{&kernel.getEntryBlock()};
  for (BasicBlock* block : ReversePostOrderTraversal<Function*>{&kernel}) {
    if (!reached.contains(block)) continue;
    auto* branch = dyn_cast<BranchInst>(block->getTerminator());
    const Loop* loop = loops.getLoopFor(block);
    const bool may_test =
        branch != nullptr && branch->isConditional() && (loop == nullptr || !loop->isLoopExiting(block));
    if (const std::optional<unsigned> side = may_test ? interior.expect(*branch, dominators) : std::nullopt) {
      branch->setCondition(ConstantInt::getBool(kernel.getContext(), *side == 0));
      reached.insert(branch->getSuccessor(*side));
    } else {
      reached.insert(succ_begin(block), succ_end(block));
    }
  }
  removeUnreachableBlocks(kernel);
}

}  // namespace dc::compiler
