#pragma once

namespace llvm {
class Function;
}  // namespace llvm

namespace dc::compiler {

/// Ensures: every atomic operation is relaxed, with a fence of its scope on each side that its ordering asked for. LLVM
/// would refuse some orderings and ignore the others. None updates a stack object.
/// From sm_70 on, `has_weak_orders` gives cheaper instructions to what is not sequential.
void lower_orderings(llvm::Function& kernel, bool has_weak_orders);

/// Needs: optimised code, in which more is known of addresses.
/// Ensures: no atomic update, not even one that never runs, has an address that LLVM can prove to be on the stack, and
/// no atomic load has one that it can prove to be constant. It could select no instruction for either.
void lower_unshared_atomics(llvm::Function& kernel);

}  // namespace dc::compiler
