#include <dotcompute/code_abi.h>
#include <llvm/IR/Module.h>

#include <cstddef>

#include "compiler/ir/kernel_ir.hpp"
#include "compiler/passes/passes.hpp"

namespace dc::compiler {
using namespace llvm;
namespace {

/// `void (ptr fault, i64 tag, i32 site, i64 x, i64 y, i64 z)`
Function* define_recorder(Module& module) {
  constexpr StringLiteral kName = "dc_record_fault";
  if (Function* existing = module.getFunction(kName)) return existing;
  IRBuilder<> builder{module.getContext()};
  Type* i64 = builder.getInt64Ty();
  auto* type =
      FunctionType::get(builder.getVoidTy(), {builder.getPtrTy(), i64, builder.getInt32Ty(), i64, i64, i64}, false);
  Function* recorder = Function::Create(type, GlobalValue::InternalLinkage, kName, module);
  recorder->addFnAttr(Attribute::Cold);
  recorder->setDoesNotThrow();
  const auto block = [&](StringRef name) { return BasicBlock::Create(module.getContext(), name, recorder); };
  BasicBlock* look = block("look");
  BasicBlock* claim = block("claim");
  BasicBlock* fill = block("fill");
  BasicBlock* done = block("done");
  Value* fault = recorder->getArg(0);
  static_assert(offsetof(dc_fault, claimed) == 0);

  // Look first: when every item traps, a compare-and-swap from each would take seconds across a bus.
  builder.SetInsertPoint(look);
  builder.CreateCondBr(builder.CreateIsNull(builder.CreateLoad(builder.getInt32Ty(), fault, true)), claim, done);

  builder.SetInsertPoint(claim);
  Value* swap = builder.CreateAtomicCmpXchg(fault, builder.getInt32(0), builder.getInt32(1), Align{4},
                                            AtomicOrdering::Monotonic, AtomicOrdering::Monotonic);
  builder.CreateCondBr(builder.CreateExtractValue(swap, 1), fill, done);

  builder.SetInsertPoint(fill);
  const auto store = [&](unsigned argument, std::size_t offset) {
    builder.CreateStore(recorder->getArg(argument), builder.CreateConstGEP1_64(builder.getInt8Ty(), fault, offset));
  };
  store(1, offsetof(dc_fault, tag));
  store(2, offsetof(dc_fault, site));
  for (unsigned axis = 0; axis < 3; ++axis) store(3 + axis, offsetof(dc_fault, item) + axis * sizeof(std::int64_t));
  builder.CreateBr(done);

  builder.SetInsertPoint(done);
  builder.CreateRetVoid();
  return recorder;
}

}  // namespace

void lower_traps(Function& kernel) {
  Module& module = *kernel.getParent();
  for (CallInst* trap : calls_in(kernel)) {
    if (callee_name(trap) != kTrap) continue;
    BasicBlock* block = trap->getParent();
    IRBuilder<> builder{trap};
    if (trap->getArgOperand(0) != builder.getInt32(kUnreportedSite)) {
      builder.CreateCall(
          define_recorder(module),
          {builder.CreateCall(declare_pure(module, kFaultRecord, builder.getPtrTy(), {})),
           builder.CreateCall(declare_pure(module, kLaunchTag, builder.getInt64Ty(), {})), trap->getArgOperand(0),
           emit_position(builder, Position::GlobalId, 0), emit_position(builder, Position::GlobalId, 1),
           emit_position(builder, Position::GlobalId, 2)});
    }
    builder.CreateRetVoid();
    block->erase(trap->getIterator(), block->end());
  }
}

}  // namespace dc::compiler
