#include "compiler/ir/kernel_ir.hpp"
#include "compiler/passes/passes.hpp"

namespace dc::compiler {
using namespace llvm;

void settle_ties(Function& kernel) {
  for (CallInst* call : calls_in(kernel)) {
    const Intrinsic::ID id = call->getIntrinsicID();
    if (id != Intrinsic::minnum && id != Intrinsic::maxnum) continue;
    IRBuilder<> builder{call};
    Value* a = call->getArgOperand(0);
    Value* b = call->getArgOperand(1);
    if (isa<Constant>(a)) std::swap(a, b);  // One instruction is then enough.
    Value* wins = id == Intrinsic::minnum ? builder.CreateFCmpOLT(a, b) : builder.CreateFCmpOGT(a, b);
    Value* chosen = builder.CreateSelect(wins, a, b);
    replace_and_erase(call, builder.CreateSelect(builder.CreateFCmpUNO(b, b), a, chosen));
  }
}

}  // namespace dc::compiler
