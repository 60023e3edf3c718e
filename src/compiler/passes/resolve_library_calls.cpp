#include <llvm/ADT/SmallVectorExtras.h>
#include <llvm/ADT/StringSwitch.h>
#include <llvm/IR/InstIterator.h>
#include <llvm/IR/Module.h>
#include <llvm/Linker/Linker.h>

#include "compiler/compile_error.hpp"
#include "compiler/ir/kernel_ir.hpp"
#include "compiler/ir/math.hpp"
#include "compiler/passes/passes.hpp"

namespace dc::compiler {
using namespace llvm;
namespace {

constexpr StringLiteral kSupportPrefix = "dc_support_";

bool is_real(const Type* type) { return type->isFloatTy() || type->isDoubleTy(); }

/// Functions that IEEE 754 defines to the bit, so that LLVM may fold them.
Intrinsic::ID exact_intrinsic(StringRef name) {
  return StringSwitch<Intrinsic::ID>(name)
      .Case("sqrt", Intrinsic::sqrt)
      .Case("fabs", Intrinsic::fabs)
      .Case("fma", Intrinsic::fma)
      .Case("floor", Intrinsic::floor)
      .Case("ceil", Intrinsic::ceil)
      .Case("trunc", Intrinsic::trunc)
      .Case("round", Intrinsic::round)
      .Cases("rint", "nearbyint", Intrinsic::rint)
      .Case("copysign", Intrinsic::copysign)
      .Case("fmin", Intrinsic::minnum)
      .Case("fmax", Intrinsic::maxnum)
      .Default(Intrinsic::not_intrinsic);
}

/// C's name for the `double` form of what `call` computes, whether it is written as an intrinsic or as a C call.
StringRef c_name(const CallInst& call) {
  StringRef name = callee_name(&call);
  if (name.consume_front("llvm.")) return name.split('.').first;
  if (call.getArgOperand(0)->getType()->isFloatTy() && !name.consume_back("f")) return "";
  return name;
}

Value* call_c_function(IRBuilder<>& builder, StringRef name, Type* result, ArrayRef<Value*> arguments) {
  const SmallVector<Type*> types = map_to_vector(arguments, [](Value* argument) { return argument->getType(); });
  const std::string full_name = (name + (types.front()->isFloatTy() ? "f" : "")).str();
  Module& module = *builder.GetInsertBlock()->getModule();
  return builder.CreateCall(module.getOrInsertFunction(full_name, FunctionType::get(result, types, false)), arguments);
}

/// Intrinsics that LLVM would leave to a C library which devices do not have.
Value* expand_intrinsic(IRBuilder<>& builder, CallInst& call, StringRef name, ArrayRef<Value*> arguments) {
  Type* real = arguments.front()->getType();
  switch (call.getIntrinsicID()) {
    case Intrinsic::lround:
    case Intrinsic::llround:
      return builder.CreateFPToSI(builder.CreateUnaryIntrinsic(Intrinsic::round, arguments[0]), call.getType());
    case Intrinsic::lrint:
    case Intrinsic::llrint:
      return builder.CreateFPToSI(builder.CreateUnaryIntrinsic(Intrinsic::rint, arguments[0]), call.getType());
    case Intrinsic::powi:
      return emit_math(builder, *find_math("pow"), {arguments[0], builder.CreateSIToFP(arguments[1], real)});
    case Intrinsic::ldexp: return call_c_function(builder, name, real, arguments);
    case Intrinsic::frexp: {
      BasicBlock& entry = call.getFunction()->getEntryBlock();
      Value* exponent = IRBuilder<>{&entry, entry.begin()}.CreateAlloca(builder.getInt32Ty());
      Value* fraction = call_c_function(builder, name, real, {arguments[0], exponent});
      Value* pair = builder.CreateInsertValue(PoisonValue::get(call.getType()), fraction, 0);
      return builder.CreateInsertValue(pair, builder.CreateLoad(builder.getInt32Ty(), exponent), 1);
    }
    default: return nullptr;
  }
}

Value* resolve_call(IRBuilder<>& builder, CallInst& call) {
  const Function* callee = call.getCalledFunction();
  if (callee == nullptr || !callee->isDeclaration() || call.arg_empty()) return nullptr;
  const SmallVector<Value*> arguments{call.args()};
  Type* type = arguments.front()->getType();
  if (StringRef suffix = callee->getName(); suffix.consume_front("llvm.fmuladd")) {
    return builder.CreateCall(declare_pure(*call.getModule(), kMultiplyAdd + suffix, type, {type, type, type}),
                              arguments);
  }
  if (!is_real(type)) return nullptr;
  const StringRef name = c_name(call);
  if (Value* expanded = expand_intrinsic(builder, call, name, arguments)) return expanded;

  if (call.getType() != type || any_of(arguments, [&](Value* each) { return each->getType() != type; })) return nullptr;
  if (const MathFunction* function = find_math(name); function != nullptr && function->arity == arguments.size()) {
    return emit_math(builder, *function, arguments);
  }
  const Intrinsic::ID id = exact_intrinsic(name);
  if (id == Intrinsic::not_intrinsic || id == call.getIntrinsicID() ||
      Intrinsic::getType(call.getContext(), id, {type}) != call.getFunctionType()) {
    return nullptr;
  }
  return builder.CreateIntrinsic(id, {type}, arguments);
}

void resolve_math(Module& module) {
  for (Function& function : module) {
    for (Instruction& instruction : make_early_inc_range(instructions(function))) {
      IRBuilder<> builder{&instruction};
      if (isa<FPMathOperator>(instruction)) builder.setFastMathFlags(instruction.getFastMathFlags());
      Value* resolved = nullptr;
      if (auto* call = dyn_cast<CallInst>(&instruction)) {
        resolved = resolve_call(builder, *call);
      } else if (instruction.getOpcode() == Instruction::FRem && is_real(instruction.getType())) {
        resolved = emit_math(builder, *find_math("fmod"), {instruction.getOperand(0), instruction.getOperand(1)});
      }
      if (resolved != nullptr) replace_and_erase(&instruction, resolved);
    }
  }
}

bool is_unresolved(const Function& function) {
  return function.isDeclaration() && !function.use_empty() && !function.isIntrinsic() &&
         !function.getName().starts_with("dc.") && !is_trap_function(function.getName());
}

}  // namespace

void resolve_library_calls(Module& module, const NormalizeOptions& options) {
  resolve_math(module);
  if (none_of(module, is_unresolved)) return;

  std::unique_ptr<Module> library = options.support_library();
  for (Function& function : module) {
    if (!is_unresolved(function)) continue;
    const Function* definition = library->getFunction((kSupportPrefix + function.getName()).str());
    if (definition != nullptr && definition->getFunctionType() == function.getFunctionType()) {
      function.setName(definition->getName());
    }
  }
  if (NamedMDNode* flags = library->getModuleFlagsMetadata()) library->eraseNamedMetadata(flags);
  if (Linker::linkModules(module, std::move(library), Linker::LinkOnlyNeeded)) {
    throw CompileError("internal fault: cannot link the support library");
  }
  resolve_math(module);
}

}  // namespace dc::compiler
