#include <llvm/ADT/SmallVectorExtras.h>
#include <llvm/Analysis/VectorUtils.h>
#include <llvm/IR/MDBuilder.h>
#include <llvm/IR/Module.h>
#include <llvm/Transforms/Utils/BasicBlockUtils.h>

#include "compiler/ir/kernel_ir.hpp"
#include "compiler/ir/math.hpp"
#include "compiler/targets/cpu/cpu_passes.hpp"

namespace dc::compiler {
using namespace llvm;
namespace {

/// SLEEF's name for a function's error bound, in tenths of a unit in the last place.
StringRef accuracy(StringRef name, bool fast_math) {
  if (name == "fmod" || name == "remainder") return "";
  if (name == "erfc") return "u15";
  if (fast_math && is_contained({"sin", "cos", "tan", "asin", "acos", "atan", "atan2", "log", "log2", "exp2", "exp10",
                                 "cbrt", "tanh", "hypot"},
                                name)) {
    return "u35";
  }
  return name == "hypot" ? "u05" : "u10";
}

/// The lanes for which SLEEF is not to be trusted; null if there are none.
Value* outside_domain(IRBuilder<>& builder, StringRef name, ArrayRef<Value*> arguments, Value* result) {
  Type* type = arguments[0]->getType();
  const bool is_float = type->getScalarType()->isFloatTy();
  const auto beyond = [&](Value* x, double float_limit, double double_limit) {
    return builder.CreateFCmpOGT(builder.CreateUnaryIntrinsic(Intrinsic::fabs, x),
                                 ConstantFP::get(type, is_float ? float_limit : double_limit));
  };
  if (name == "sinh" || name == "cosh") return beyond(arguments[0], 88, 709);
  if (name == "asinh" || name == "acosh") return beyond(arguments[0], 1e19, 1e154);
  if (name == "log1p" || name == "lgamma") return beyond(arguments[0], 1e36, 1e305);
  // It overflows a little early, and loses the sign of a result that underflows.
  if (name == "pow") return beyond(result, 3e38, 1.7e308);
  if (name == "tgamma") return builder.CreateFCmpOEQ(result, ConstantFP::getZero(type));
  if (name == "fmod" || name == "remainder") {
    return builder.CreateOr(beyond(builder.CreateFDiv(arguments[0], arguments[1]), 1e6, 1e15),
                            beyond(arguments[0], 1e37, 1e300));
  }
  return nullptr;
}

/// Replaces the `outside` lanes of `result` by the C library's answers.
Value* patch_lanes(IRBuilder<>& builder, StringRef name, ArrayRef<Value*> arguments, Value* result, Value* outside) {
  auto* type = cast<FixedVectorType>(result->getType());
  Type* real = type->getElementType();
  const SmallVector<Type*, 2> parameters(arguments.size(), real);
  const FunctionCallee exact = builder.GetInsertBlock()->getModule()->getOrInsertFunction(
      (name + (real->isFloatTy() ? "f" : "")).str(), FunctionType::get(real, parameters, false));

  Instruction* rest = &*builder.GetInsertPoint();
  BasicBlock* before = builder.GetInsertBlock();
  Instruction* rare = SplitBlockAndInsertIfThen(builder.CreateOrReduce(outside), rest, false,
                                                MDBuilder{builder.getContext()}.createUnlikelyBranchWeights());
  const DebugLoc location = builder.getCurrentDebugLocation();
  builder.SetInsertPoint(rare);
  builder.SetCurrentDebugLocation(location);
  Value* answers = PoisonValue::get(type);
  for (unsigned lane = 0; lane < type->getNumElements(); ++lane) {
    const auto scalars =
        map_to_vector(arguments, [&](Value* each) { return builder.CreateExtractElement(each, lane); });
    answers = builder.CreateInsertElement(answers, builder.CreateCall(exact, scalars), lane);
  }
  Value* patched = builder.CreateSelect(outside, answers, result);
  builder.SetInsertPoint(rest);
  PHINode* merged = builder.CreatePHI(type, 2);
  merged->addIncoming(result, before);
  merged->addIncoming(patched, rare->getParent());
  return merged;
}

/// The arguments fill one register each.
Value* call_sleef(IRBuilder<>& builder, StringRef name, ArrayRef<Value*> arguments, const Isa& isa, bool fast_math) {
  auto* type = cast<FixedVectorType>(arguments[0]->getType());
  const std::string symbol =
      ("Sleef_" + isa.sleef_family + "_" + name + (type->getScalarType()->isFloatTy() ? "f" : "d") +
       Twine{type->getNumElements()} + "_" + accuracy(name, fast_math) + isa.sleef_suffix)
          .str();
  const SmallVector<Type*, 2> parameters(arguments.size(), type);
  Function* function = declare_pure(*builder.GetInsertBlock()->getModule(), symbol, type, parameters);
  function->addFnAttr(Attribute::NonLazyBind);
  Value* result = builder.CreateCall(function, arguments);
  Value* outside = outside_domain(builder, name, arguments, result);
  return outside != nullptr ? patch_lanes(builder, name, arguments, result, outside) : result;
}

}  // namespace

void lower_math(Function& entry, const Isa& isa, bool fast_math) {
  for (CallInst* call : calls_in(entry)) {
    const MathFunction* function = as_math(call);
    if (function == nullptr) continue;
    IRBuilder<> builder{call};
    const unsigned lanes = isa.register_bits / call->getType()->getScalarSizeInBits();
    const auto* vector = dyn_cast<FixedVectorType>(call->getType());
    const unsigned width = vector != nullptr ? vector->getNumElements() : 1;

    // Anything narrower than a register repeats its lanes, so that every width goes through the same code.
    SmallVector<Value*> results;
    for (unsigned first = 0; first < width; first += lanes) {
      SmallVector<int> picks;
      for (unsigned lane = 0; lane < lanes; ++lane) picks.push_back(static_cast<int>((first + lane) % width));
      const auto arguments = map_to_vector(call->args(), [&](Value* argument) {
        argument = builder.CreateFreeze(argument);
        return vector != nullptr ? builder.CreateShuffleVector(argument, picks)
                                 : builder.CreateVectorSplat(lanes, argument);
      });
      results.push_back(call_sleef(builder, function->name, arguments, isa, fast_math));
    }
    Value* result = results.size() > 1 ? concatenateVectors(builder, results) : results.front();
    replace_and_erase(call, vector != nullptr ? builder.CreateShuffleVector(result, createSequentialMask(0, width, 0))
                                              : builder.CreateExtractElement(result, std::uint64_t{0}));
  }
}

}  // namespace dc::compiler
