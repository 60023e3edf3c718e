/// What `build_image` does to kernel IR for `printf` and for checked mode, before any target sees it. Both write to the
/// `dc_journal` of code_abi.h, which is an ordinary binding, so no target or back end needs to know of them.
#pragma once

#include "bundle/bundle.hpp"
#include "compiler/ir/kernel_ir.hpp"

namespace dc::compiler {

/// Replaces the kernel by one that takes a journal as its last binding, and returns that.
llvm::Function* add_journal(llvm::Function& kernel);

/// Needs: a journal, for which `signature` does not account. Ensures: an access that is out of bounds becomes a finding
/// and does not happen; with `trace`, the journal's tracer hears of each event.
bundle::Checks add_checks(llvm::Function& kernel, const Signature& signature, bool trace);

/// Needs: a journal. Ensures: each `kPrint` appends to it.
void lower_prints(llvm::Function& kernel);

}  // namespace dc::compiler
