#pragma once

namespace llvm {
class Function;
}  // namespace llvm

namespace dc::compiler {

/// Ensures: every atomic operation is relaxed, with a fence of its scope on each side that its ordering asked for. LLVM
/// would refuse some orderings and ignore the others. None updates a stack object.
/// From sm_70 on, `has_weak_orders` gives cheaper instructions to what is not sequential.
void lower_orderings(llvm::Function& kernel, bool has_weak_orders);

}  // namespace dc::compiler
