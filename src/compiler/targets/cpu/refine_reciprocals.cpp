/// Two steps of Newton's method take an estimate of 14 bits to the correctly rounded reciprocal, unless the argument's
/// fraction is all ones, or it or the result is not a normal number. Those go to the divider.
#include <llvm/Analysis/VectorUtils.h>
#include <llvm/IR/InstIterator.h>
#include <llvm/IR/IntrinsicsX86.h>
#include <llvm/IR/MDBuilder.h>
#include <llvm/IR/PatternMatch.h>
#include <llvm/Transforms/Utils/BasicBlockUtils.h>

#include "compiler/targets/cpu/cpu_passes.hpp"

namespace dc::compiler {
using namespace llvm;
namespace {

constexpr unsigned kRegisterFloats = 16;

Value* estimate_reciprocal(IRBuilder<>& builder, Value* x, unsigned width) {
  SmallVector<Value*> parts;
  for (unsigned first = 0; first < width; first += kRegisterFloats) {
    Value* part = builder.CreateShuffleVector(x, createSequentialMask(first, kRegisterFloats, 0));
    parts.push_back(
        builder.CreateIntrinsic(Intrinsic::x86_avx512_rcp14_ps_512, {}, {part, part, builder.getInt16(0xFFFF)}));
  }
  return parts.size() > 1 ? concatenateVectors(builder, parts) : parts.front();
}

void refine_reciprocal(Instruction& division, unsigned width) {
  IRBuilder<> builder{&division};
  Value* one = division.getOperand(0);
  Value* x = builder.CreateFreeze(division.getOperand(1));
  const auto fma = [&](Value* a, Value* b, Value* c) {
    return builder.CreateIntrinsic(Intrinsic::fma, {x->getType()}, {a, b, c});
  };
  Value* result = estimate_reciprocal(builder, x, width);
  for (int step = 0; step < 2; ++step) result = fma(result, fma(builder.CreateFNeg(x), result, one), result);

  // One more than a fraction of ones is one of zeros. Three more than the exponents 0 and 253 to 255 are below four.
  Type* whole = x->getType()->getWithNewType(builder.getInt32Ty());
  Value* moved = builder.CreateAdd(builder.CreateBitCast(x, whole), ConstantInt::get(whole, 0x01800001));
  Value* is_unusual = builder.CreateOr(builder.CreateIsNull(builder.CreateAnd(moved, 0x007FFFFF)),
                                       builder.CreateIsNull(builder.CreateAnd(moved, 0x7E000000)));
  BasicBlock* usual = division.getParent();
  Instruction* unusual = SplitBlockAndInsertIfThen(builder.CreateOrReduce(is_unusual), &division, false,
                                                   MDBuilder{builder.getContext()}.createUnlikelyBranchWeights());
  PHINode* merged = PHINode::Create(x->getType(), 2, "", division.getIterator());
  division.replaceAllUsesWith(merged);
  division.moveBefore(unusual);
  merged->addIncoming(result, usual);
  merged->addIncoming(&division, unusual->getParent());
}

}  // namespace

void refine_reciprocals(Function& entry) {
  using namespace PatternMatch;
  SmallVector<Instruction*> divisions;
  for (Instruction& each : instructions(entry)) {
    if (match(&each, m_FDiv(m_FPOne(), m_Value())) && each.getType()->getScalarType()->isFloatTy())
      divisions.push_back(&each);
  }
  for (Instruction* division : divisions) {
    const auto* type = dyn_cast<FixedVectorType>(division->getType());
    if (type != nullptr && type->getNumElements() % kRegisterFloats == 0)
      refine_reciprocal(*division, type->getNumElements());
  }
}

}  // namespace dc::compiler
