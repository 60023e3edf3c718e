#include <llvm/IR/InstIterator.h>
#include <llvm/IR/MDBuilder.h>
#include <llvm/Transforms/Utils/BasicBlockUtils.h>

#include "compiler/ir/kernel_ir.hpp"
#include "compiler/targets/cpu/cpu_passes.hpp"

namespace dc::compiler {
using namespace llvm;
namespace {

SmallVector<BinaryOperator*> divisions_in(Function& function) {
  SmallVector<BinaryOperator*> divisions;
  for (Instruction& instruction : instructions(function)) {
    if (instruction.isIntDivRem()) divisions.push_back(cast<BinaryOperator>(&instruction));
  }
  return divisions;
}

bool is_signed(const Instruction& division) {
  return division.getOpcode() == Instruction::SDiv || division.getOpcode() == Instruction::SRem;
}

bool is_remainder(const Instruction& division) {
  return division.getOpcode() == Instruction::URem || division.getOpcode() == Instruction::SRem;
}

/// Exact for operands of up to 32 bits: a rounded quotient cannot reach the next integer.
Value* divide_as_doubles(IRBuilder<>& builder, const Instruction& division, Value* a, Value* b, bool as_signed) {
  auto* type = cast<VectorType>(a->getType());
  Type* real = VectorType::get(type->getScalarSizeInBits() <= 16 ? builder.getFloatTy() : builder.getDoubleTy(), type);
  const auto convert = [&](Value* x) {
    return as_signed ? builder.CreateSIToFP(x, real) : builder.CreateUIToFP(x, real);
  };
  Value* exact = builder.CreateFDiv(convert(a), convert(b));
  Value* quotient = as_signed ? builder.CreateFPToSI(exact, type) : builder.CreateFPToUI(exact, type);
  return is_remainder(division) ? builder.CreateSub(a, builder.CreateMul(quotient, b)) : quotient;
}

/// Positions are 64 bits wide but nearly always small.
void divide_small_values_quickly(BinaryOperator& division) {
  IRBuilder<> builder{&division};
  Value* a = builder.CreateFreeze(division.getOperand(0));
  Value* b = division.getOperand(1);
  Value* small = builder.CreateAndReduce(builder.CreateIsNull(builder.CreateLShr(builder.CreateOr(a, b), 31)));
  Instruction* quick = nullptr;
  Instruction* slow = nullptr;
  SplitBlockAndInsertIfThenElse(small, &division, &quick, &slow,
                                MDBuilder{builder.getContext()}.createLikelyBranchWeights());
  builder.SetInsertPoint(quick);
  Type* narrow = division.getType()->getWithNewBitWidth(32);
  a = builder.CreateTrunc(a, narrow);
  b = builder.CreateTrunc(b, narrow);
  Value* result = isa<Constant>(b)
                      ? builder.CreateBinOp(is_remainder(division) ? Instruction::URem : Instruction::UDiv, a, b)
                      : divide_as_doubles(builder, division, a, b, true);
  result = builder.CreateZExt(result, division.getType());

  builder.SetInsertPoint(&division);
  PHINode* merged = builder.CreatePHI(division.getType(), 2);
  division.replaceAllUsesWith(merged);
  division.moveBefore(slow);
  merged->addIncoming(result, quick->getParent());
  merged->addIncoming(&division, slow->getParent());
}

}  // namespace

void lower_vector_divisions(Function& entry) {
  for (BinaryOperator* division : divisions_in(entry)) {
    if (!division->getType()->isVectorTy()) continue;
    const unsigned bits = division->getType()->getScalarSizeInBits();
    const auto* constant = dyn_cast<Constant>(division->getOperand(1));
    const auto* splat = constant != nullptr ? dyn_cast_or_null<ConstantInt>(constant->getSplatValue()) : nullptr;
    if (bits == 64 && (constant == nullptr ||
                       (splat != nullptr && splat->getValue().isIntN(31) && !splat->getValue().isPowerOf2()))) {
      divide_small_values_quickly(*division);
    } else if (bits <= 32 && constant == nullptr && !entry.hasFnAttribute("unsafe-fp-math")) {
      IRBuilder<> builder{division};
      replace_and_erase(division, divide_as_doubles(builder, *division, division->getOperand(0),
                                                    division->getOperand(1), is_signed(*division)));
    }
  }
}

}  // namespace dc::compiler
