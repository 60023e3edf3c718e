#include <llvm/IR/InstIterator.h>

#include "compiler/ir/kernel_ir.hpp"
#include "compiler/passes/passes.hpp"

namespace dc::compiler {
using namespace llvm;

void guard_divisions(Function& function) {
  for (Instruction& instruction : make_early_inc_range(instructions(function))) {
    auto* division = dyn_cast<BinaryOperator>(&instruction);
    if (division == nullptr || !division->isIntDivRem()) continue;
    const auto* constant = dyn_cast<ConstantInt>(division->getOperand(1));
    if (constant != nullptr && !constant->isZero() && !constant->isMinusOne()) continue;
    // The safe divisor depends on the divisor alone, so that one that is the same in all lanes stays so.
    IRBuilder<> builder{division};
    Type* type = division->getType();
    Value* dividend = division->getOperand(0);
    Value* divisor = builder.CreateFreeze(division->getOperand(1));
    Value* unsafe = builder.CreateIsNull(divisor);
    Value* minus_one = builder.CreateICmpEQ(divisor, Constant::getAllOnesValue(type));
    if (division->getOpcode() == Instruction::SDiv || division->getOpcode() == Instruction::SRem) {
      unsafe = builder.CreateOr(unsafe, minus_one);
    }
    Value* safe = builder.CreateSelect(unsafe, ConstantInt::get(type, 1), divisor);
    Value* result = builder.CreateBinOp(division->getOpcode(), dividend, safe);
    if (division->getOpcode() == Instruction::SDiv) {
      result = builder.CreateSelect(minus_one, builder.CreateNeg(result), result);
    }
    replace_and_erase(division, result);
  }
}

}  // namespace dc::compiler
