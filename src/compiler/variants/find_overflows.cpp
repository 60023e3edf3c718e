#include <llvm/ADT/APSInt.h>
#include <llvm/IR/InstIterator.h>
#include <llvm/IR/IntrinsicInst.h>
#include <llvm/Transforms/Utils/Cloning.h>

#include "compiler/passes/passes.hpp"
#include "compiler/variants/variant_passes.hpp"

namespace dc::compiler {
using namespace llvm;
namespace {

/// `void (i32 opcode, i32 bits, ...)`: shows what becomes of the operand that could make an instruction overflow.
constexpr StringLiteral kWitness = "dc.witness";

/// Null if there is none.
Value* critical_operand(const Instruction& step) {
  if (step.getType()->isVectorTy()) return nullptr;
  const auto* call = dyn_cast<IntrinsicInst>(&step);
  const bool counts_zeros = call != nullptr &&
                            is_contained({Intrinsic::ctlz, Intrinsic::cttz}, call->getIntrinsicID()) &&
                            cast<ConstantInt>(call->getArgOperand(1))->isOne();
  if (step.isShift()) return step.getOperand(1);
  return counts_zeros || isa<FPToSIInst, FPToUIInst>(step) ? step.getOperand(0) : nullptr;
}

bool overflows(const CallInst& witness) {
  const auto number = [&](unsigned index) { return cast<ConstantInt>(witness.getArgOperand(index))->getZExtValue(); };
  const Value* operand = witness.getArgOperand(2);
  if (const auto* whole = dyn_cast<ConstantInt>(operand)) {
    return Instruction::isShift(number(0)) ? whole->uge(number(1)) : whole->isZero();
  }
  const auto* real = dyn_cast<ConstantFP>(operand);
  APSInt result{static_cast<unsigned>(number(1)), number(0) == Instruction::FPToUI};
  bool is_exact = false;
  return real != nullptr &&
         real->getValue().convertToInteger(result, APFloat::rmTowardZero, &is_exact) == APFloat::opInvalidOp;
}

}  // namespace

bool folds_an_overflow(const KernelFunction& kernel, const bundle::Assumptions& assumptions) {
  ValueToValueMapTy map;
  Function* copy = CloneFunction(kernel.function, map);
  lower_multiply_add(*copy, true);
  IRBuilder<> builder{copy->getContext()};
  FunctionCallee witness = copy->getParent()->getOrInsertFunction(
      kWitness, FunctionType::get(builder.getVoidTy(), {builder.getInt32Ty(), builder.getInt32Ty()}, true));
  cast<Function>(witness.getCallee())->setOnlyAccessesInaccessibleMemory();
  bool has_witness = false;
  for (Instruction& step : instructions(*copy)) {
    Value* operand = critical_operand(step);
    if (operand == nullptr || isa<Constant>(operand)) continue;
    builder.SetInsertPoint(&step);
    builder.CreateCall(
        witness, {builder.getInt32(step.getOpcode()), builder.getInt32(step.getType()->getIntegerBitWidth()), operand});
    has_witness = true;
  }
  if (has_witness) {
    prepare_variant({copy, kernel.signature}, {assumptions, {.unroll = kGenerousUnroll}}, Machine::Ptx);
    run_llvm_passes(*copy, "sroa,gvn,sccp,instsimplify");
  }
  const bool found =
      any_of(calls_in(*copy), [](const CallInst* call) { return callee_name(call) == kWitness && overflows(*call); });
  copy->eraseFromParent();
  return found;
}

}  // namespace dc::compiler
