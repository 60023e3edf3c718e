#pragma once

#include <llvm/ADT/ArrayRef.h>

namespace clang {
class ASTContext;
class Decl;
}  // namespace clang

namespace dc::compiler {

/// Clang fuses `a * b + c` only if it has not already folded the product, so constants would round twice where
/// arguments round once. This hides each product that feeds a sum from Clang's folding; LLVM still sees through it.
///
/// Needs: the whole file parsed and instantiated, and no IR generated. `declarations` has all that may be emitted.
/// Ensures: what C++ makes a constant, and the initialiser of a static variable, keep their values.
void keep_products(clang::ASTContext& context, llvm::ArrayRef<clang::Decl*> declarations);

}  // namespace dc::compiler
