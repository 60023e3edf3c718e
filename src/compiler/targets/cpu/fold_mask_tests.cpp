#include <llvm/Analysis/VectorUtils.h>
#include <llvm/IR/InstIterator.h>
#include <llvm/IR/PatternMatch.h>

#include "compiler/targets/cpu/cpu_passes.hpp"

namespace dc::compiler {
using namespace llvm;
using namespace llvm::PatternMatch;
namespace {

/// Whether some lane of `mask` is `wanted`, as a scalar test. Null unless it compares one number with the lane numbers.
Value* in_some_lane(IRBuilder<>& builder, Value* mask, bool wanted) {
  if (Value* inverse = nullptr; match(mask, m_Not(m_Value(inverse)))) return in_some_lane(builder, inverse, !wanted);
  const auto* compare = dyn_cast<ICmpInst>(mask);
  if (compare == nullptr) return nullptr;
  const unsigned width = cast<FixedVectorType>(mask->getType())->getNumElements();
  const unsigned side = isa<Constant>(compare->getOperand(1)) ? 0 : 1;
  Value* number = getSplatValue(compare->getOperand(side));
  if (number == nullptr || !number->getType()->isIntegerTy(32) ||
      compare->getOperand(1 - side) != builder.CreateStepVector(compare->getOperand(0)->getType())) {
    return nullptr;
  }
  CmpInst::Predicate test = side == 0 ? compare->getPredicate() : compare->getSwappedPredicate();
  if (!wanted) test = CmpInst::getInversePredicate(test);
  if (test == CmpInst::ICMP_NE) return builder.getTrue();
  if (test == CmpInst::ICMP_EQ) return builder.CreateICmpULT(number, builder.getInt32(width));
  const bool is_above = ICmpInst::isGT(test) || ICmpInst::isGE(test);
  return builder.CreateICmp(test, number, builder.getInt32(is_above ? 0 : width - 1));
}

}  // namespace

void fold_mask_tests(Function& entry) {
  for (Instruction& instruction : make_early_inc_range(instructions(entry))) {
    ICmpInst::Predicate test{};
    Value* mask = nullptr;
    const APInt* bits = nullptr;
    if (!match(&instruction, m_ICmp(test, m_BitCast(m_Value(mask)), m_APInt(bits))) || !ICmpInst::isEquality(test) ||
        !mask->getType()->isIntOrIntVectorTy(1) || instruction.getType()->isVectorTy() || bits->getBitWidth() < 2 ||
        !(bits->isZero() || bits->isAllOnes())) {
      continue;
    }
    IRBuilder<> builder{&instruction};
    if (Value* differs = in_some_lane(builder, mask, bits->isZero())) {
      replace_and_erase(&instruction, test == CmpInst::ICMP_NE ? differs : builder.CreateNot(differs));
    }
  }
}

}  // namespace dc::compiler
