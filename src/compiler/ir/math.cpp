#include "compiler/ir/math.hpp"

#include "compiler/ir/kernel_ir.hpp"

namespace dc::compiler {
using namespace llvm;
namespace {

constexpr StringLiteral kPrefix = "dc.math.";

constexpr MathFunction kFunctions[] = {
    {"acos", 1}, {"acosh", 1}, {"asin", 1}, {"asinh", 1},  {"atan", 1},      {"atan2", 2},  {"atanh", 1}, {"cbrt", 1},
    {"cos", 1},  {"cosh", 1},  {"erf", 1},  {"erfc", 1},   {"exp", 1},       {"exp10", 1},  {"exp2", 1},  {"expm1", 1},
    {"fmod", 2}, {"hypot", 2}, {"log", 1},  {"lgamma", 1}, {"remainder", 2}, {"log10", 1},  {"log1p", 1}, {"log2", 1},
    {"pow", 2},  {"sin", 1},   {"sinh", 1}, {"tan", 1},    {"tanh", 1},      {"tgamma", 1},
};

}  // namespace

const MathFunction* find_math(StringRef name) {
  const auto* found = find_if(kFunctions, [&](const MathFunction& function) { return function.name == name; });
  return found != std::end(kFunctions) ? found : nullptr;
}

const MathFunction* as_math(const Value* value) {
  StringRef name = callee_name(value);
  return name.consume_front(kPrefix) ? find_math(name.split('.').first) : nullptr;
}

CallInst* emit_math(IRBuilderBase& builder, const MathFunction& function, ArrayRef<Value*> arguments) {
  Type* type = arguments.front()->getType();
  std::string suffix = type->getScalarType()->isFloatTy() ? "f32" : "f64";
  if (const auto* vector = dyn_cast<FixedVectorType>(type)) {
    suffix = "v" + std::to_string(vector->getNumElements()) + suffix;
  }
  const SmallVector<Type*, 2> parameters(function.arity, type);
  Module& module = *builder.GetInsertBlock()->getModule();
  return builder.CreateCall(declare_pure(module, kPrefix + function.name + "." + suffix, type, parameters), arguments);
}

bool is_inexact_intrinsic(Intrinsic::ID id) {
  if (id == Intrinsic::not_intrinsic) return false;
  if (id == Intrinsic::fmuladd) return true;
  StringRef name = Intrinsic::getBaseName(id);
  return name.consume_front("llvm.") && find_math(name) != nullptr;
}

}  // namespace dc::compiler
