#include <llvm/IR/DebugInfoMetadata.h>
#include <llvm/IR/InstIterator.h>
#include <llvm/IR/Module.h>

#include "compiler/ir/kernel_ir.hpp"
#include "compiler/passes/group_passes.hpp"
#include "compiler/passes/passes.hpp"
#include "compiler/passes/user_lines.hpp"

namespace dc::compiler {
using namespace llvm;
namespace {

void check_private_memory(Function& kernel, const std::string& name, Diagnostics& diagnostics) {
  const std::uint64_t bytes = private_bytes(kernel);
  if (bytes <= kMaxPrivateBytes) return;
  const DILocation* where = nullptr;
  for (const Instruction& instruction : instructions(kernel)) {
    if (where == nullptr && diagnostics.is_users(instruction.getDebugLoc())) where = instruction.getDebugLoc();
  }
  diagnostics.error(where, "the local variables of kernel '" + name + "' take " + std::to_string(bytes) +
                               " bytes, and a work-item has " + std::to_string(kMaxPrivateBytes) +
                               "; keep large arrays in a buffer");
}

}  // namespace

void normalize(Module& module, std::vector<KernelEntry>& entries, const NormalizeOptions& options,
               Diagnostics& diagnostics) {
  std::vector<Function*> roots;
  roots.reserve(entries.size());
  for (const KernelEntry& entry : entries) roots.push_back(module.getFunction(entry.wrapper));

  find_shared_variables(module);
  name_print_functions(module);
  keep_reachable(module, roots);
  remove_exceptions(module, diagnostics);
  keep_reachable(module, roots);
  resolve_library_calls(module, options);
  check_device_code(roots, diagnostics);
  if (diagnostics.failed()) return;

  pin_convergence(module);
  for (Function& function : module) guard_divisions(function);
  inline_helpers(module, roots, options.keep_variables);
  for (auto [entry, root] : zip(entries, roots)) {
    entry.kernel.traps = number_traps(*root, diagnostics);
    entry.kernel.formats = number_prints(*root, diagnostics);
    root = bind_arguments(*root, entry);
    lower_atomics(*root);
    settle_groups(*root, entry.kernel.signature, diagnostics);
    check_private_memory(*root, entry.kernel.signature.name, diagnostics);
  }
  if (diagnostics.failed()) return;
  keep_reachable(module, roots);
  record_user_files(module, diagnostics);
  verify_kernel_ir(module);
}

}  // namespace dc::compiler
