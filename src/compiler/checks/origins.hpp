#pragma once

#include <llvm/ADT/DenseMap.h>
#include <llvm/IR/Operator.h>

#include <array>

#include "compiler/checks/variables.hpp"

namespace dc::compiler {

/// Values that say, as the kernel runs, where a pointer comes from. A bad index is remembered and not reported, so that
/// `&span[span.size()]` is no finding until something is accessed through it.
struct Origin {
  llvm::Value* variable;  ///< `i32`: an index into `Variables::all`, or `DC_NO_VARIABLE`.
  llvm::Value* offset;    ///< `i64`: bytes from the variable's start.
  llvm::Value* extent;    ///< `i64`: bytes in the variable; negative if unknown.
  llvm::Value* axis;      ///< `i32`: in its last two bits, of the first bad index on the way; negative if none.
  llvm::Value* index;     ///< `i64`: that index,
  llvm::Value* size;      ///< `i64`: and what it had to lie below.

  std::array<llvm::Value**, 6> parts() { return {&variable, &offset, &extent, &axis, &index, &size}; }
};

/// Follows the pointers of a kernel, and adds the instructions that compute their origins.
class Origins {
 public:
  /// `prologue` stands where `find_variables` left it.
  Origins(const Variables& variables, llvm::IRBuilderBase& prologue) : variables_(variables), prologue_(prologue) {}

  Origin of(llvm::Value* pointer);

  /// The variables that `pointer` may point into, as far as the code shows; empty if it could be any.
  llvm::SmallVector<std::uint32_t> candidates(llvm::Value* pointer) const;

 private:
  Origin derive(llvm::Value* pointer);
  Origin merge(llvm::PHINode& phi);
  Origin step(llvm::IRBuilderBase& builder, llvm::GEPOperator& address);
  /// For a pointer that was kept in memory or as an integer.
  Origin look_up(llvm::IRBuilderBase& builder, llvm::Value* pointer) const;

  const Variables& variables_;
  llvm::IRBuilderBase& prologue_;
  llvm::DenseMap<llvm::Value*, Origin> known_;
};

}  // namespace dc::compiler
