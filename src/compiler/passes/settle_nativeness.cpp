#include <llvm/IR/InlineAsm.h>
#include <llvm/IR/Module.h>
#include <llvm/Transforms/Utils/Local.h>

#include "compiler/ir/kernel_ir.hpp"
#include "compiler/passes/passes.hpp"

namespace dc::compiler {
using namespace llvm;
namespace {

Value* read_host_clock(CallInst& call) {
  constexpr unsigned kMonotonicRaw = 4;  // On Linux and on macOS.
  Function& kernel = *call.getFunction();
  IRBuilder<> builder{&kernel.getEntryBlock().front()};
  Type* i64 = builder.getInt64Ty();
  Value* time = builder.CreateAlloca(ArrayType::get(i64, 2));
  builder.SetInsertPoint(&call);
  const FunctionCallee read = kernel.getParent()->getOrInsertFunction("clock_gettime", builder.getInt32Ty(),
                                                                      builder.getInt32Ty(), time->getType());
  builder.CreateCall(read, {builder.getInt32(kMonotonicRaw), time})->setDoesNotThrow();
  Value* seconds = builder.CreateLoad(i64, time);
  Value* rest = builder.CreateLoad(i64, builder.CreateConstInBoundsGEP1_64(i64, time, 1));
  return builder.CreateAdd(builder.CreateMul(seconds, builder.getInt64(1'000'000'000)), rest);
}

Value* read_gpu_clock(CallInst& call) {
  return IRBuilder<>{&call}.CreateCall(InlineAsm::get(call.getFunctionType(), "mov.u64 $0, %globaltimer;", "=l", true));
}

}  // namespace

void settle_nativeness(Function& kernel, Nativeness target) {
  const auto asks = [](const CallInst* call) { return callee_name(call) == kIsNative; };
  if (none_of(calls_in(kernel), asks)) return;
  for (CallInst* call : calls_in(kernel)) {
    if (asks(call)) replace_and_erase(call, ConstantInt::get(call->getType(), target != Nativeness::None ? 1 : 0));
  }
  removeUnreachableBlocks(kernel);
  for (CallInst* call : calls_in(kernel)) {
    if (callee_name(call) != kClock) continue;
    replace_and_erase(call, target == Nativeness::Cpu ? read_host_clock(*call) : read_gpu_clock(*call));
  }
}

}  // namespace dc::compiler
