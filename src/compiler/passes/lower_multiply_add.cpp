#include "compiler/ir/kernel_ir.hpp"
#include "compiler/ir/math.hpp"
#include "compiler/passes/passes.hpp"

namespace dc::compiler {
using namespace llvm;

void lower_multiply_add(Function& kernel, bool fuse) {
  for (CallInst* call : calls_in(kernel)) {
    if (!callee_name(call).starts_with(kMultiplyAdd)) continue;
    IRBuilder<> builder{call};
    builder.setFastMathFlags(call->getFastMathFlags());
    Value* a = call->getArgOperand(0);
    Value* b = call->getArgOperand(1);
    Value* c = call->getArgOperand(2);
    // No CPU that we target fuses 16-bit floats, and LLVM would round them twice.
    const bool fused = fuse && call->getType()->getScalarSizeInBits() >= 32;
    replace_and_erase(call, fused ? builder.CreateIntrinsic(Intrinsic::fma, {call->getType()}, {a, b, c})
                                  : builder.CreateFAdd(builder.CreateFMul(a, b), c));
  }
}

}  // namespace dc::compiler
