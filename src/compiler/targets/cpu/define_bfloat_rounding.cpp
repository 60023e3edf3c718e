#include <llvm/IR/InstIterator.h>
#include <llvm/IR/Module.h>

#include "compiler/targets/cpu/cpu_passes.hpp"

namespace dc::compiler {
using namespace llvm;
namespace {

bool uses_bfloat(const Function& function) {
  return any_of(instructions(function),
                [](const Instruction& each) { return each.getType()->getScalarType()->isBFloatTy(); });
}

/// To nearest, ties to even.
Value* round_float(IRBuilder<>& builder, Value* value) {
  Value* bits = builder.CreateBitCast(value, builder.getInt32Ty());
  Value* kept = builder.CreateLShr(bits, 16);
  Value* bias = builder.CreateAdd(builder.CreateAnd(kept, 1), builder.getInt32(0x7fff));
  Value* rounded = builder.CreateLShr(builder.CreateAdd(bits, bias), 16);
  return builder.CreateSelect(builder.CreateFCmpUNO(value, value), builder.CreateOr(kept, 0x40), rounded);
}

/// To the neighbouring `float` whose last bit is set, unless it is exact. Rounding that again gives what rounding once
/// would.
Value* round_to_odd(IRBuilder<>& builder, Value* value) {
  const auto magnitude = [&](Value* x) { return builder.CreateUnaryIntrinsic(Intrinsic::fabs, x); };
  Value* nearest = builder.CreateFPTrunc(value, builder.getFloatTy());
  Value* back = builder.CreateFPExt(nearest, value->getType());
  Value* overshot = builder.CreateZExt(builder.CreateFCmpOGT(magnitude(back), magnitude(value)), builder.getInt32Ty());
  Value* truncated = builder.CreateSub(builder.CreateBitCast(nearest, builder.getInt32Ty()), overshot);
  Value* inexact = builder.CreateZExt(builder.CreateFCmpONE(back, value), builder.getInt32Ty());
  return builder.CreateBitCast(builder.CreateOr(truncated, inexact), builder.getFloatTy());
}

}  // namespace

void define_bfloat_rounding(Module& module) {
  if (none_of(module, uses_bfloat)) return;
  IRBuilder<> builder{module.getContext()};
  for (Type* source : {builder.getFloatTy(), builder.getDoubleTy()}) {
    // A `float` comes back in the same register as a `bfloat`, and needs no such routine itself.
    Function* routine =
        Function::Create(FunctionType::get(builder.getFloatTy(), {source}, false), GlobalValue::ExternalLinkage,
                         source->isFloatTy() ? "__truncsfbf2" : "__truncdfbf2", module);
    routine->setVisibility(GlobalValue::HiddenVisibility);
    builder.SetInsertPoint(BasicBlock::Create(module.getContext(), "", routine));
    Value* value = source->isFloatTy() ? routine->getArg(0) : round_to_odd(builder, routine->getArg(0));
    builder.CreateRet(builder.CreateBitCast(round_float(builder, value), builder.getFloatTy()));
  }
}

}  // namespace dc::compiler
