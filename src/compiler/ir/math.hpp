/// Maths functions whose result depends on the library that computes them. Kernel IR calls them as
/// `@dc.math.<name>.<type>`, which LLVM cannot fold, so a constant argument gives the same bits as a variable one.
#pragma once

#include <llvm/IR/IRBuilder.h>

namespace dc::compiler {

struct MathFunction {
  llvm::StringLiteral name;  ///< C's name for the `double` form.
  unsigned arity;
};

/// Null if `name` is not one.
const MathFunction* find_math(llvm::StringRef name);

/// Null unless `value` is a call made by `emit_math`.
const MathFunction* as_math(const llvm::Value* value);

/// The arguments are `float`, `double`, or vectors of either.
llvm::CallInst* emit_math(llvm::IRBuilderBase& builder, const MathFunction& function,
                          llvm::ArrayRef<llvm::Value*> arguments);

/// With a type's suffix: `a * b + c`, which each target either fuses or does not. `llvm.fmuladd` says the same, but
/// LLVM folds that as fused, even while inlining, whatever the target will do.
inline constexpr llvm::StringLiteral kMultiplyAdd = "dc.multiply_add";

/// Whether kernel IR has an opaque function in place of this intrinsic.
bool is_inexact_intrinsic(llvm::Intrinsic::ID id);

}  // namespace dc::compiler
