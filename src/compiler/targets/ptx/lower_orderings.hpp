#pragma once

namespace llvm {
class Function;
}  // namespace llvm

namespace dc::compiler {

/// Ensures: every atomic operation is relaxed, with a fence of its scope on each side that its ordering asked for. LLVM
/// would refuse some orderings and ignore the others. None updates a stack object.
void lower_orderings(llvm::Function& kernel);

}  // namespace dc::compiler
