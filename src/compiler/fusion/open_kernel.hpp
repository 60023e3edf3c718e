/// The form of a kernel that is both analysed and fused, so that the two count the same accesses.
#pragma once

#include <llvm/IR/Module.h>

#include <vector>

#include "bundle/bundle.hpp"
#include "compiler/ir/kernel_ir.hpp"

namespace dc::compiler {

/// One operand of an instruction that reads or writes a binding, or may.
struct BufferAccess {
  llvm::Use* pointer;
  unsigned binding;
  bool is_certain;      ///< It can reach nothing but this binding.
  std::uint64_t bytes;  ///< 0 if not known.
  bool writes;
  bool is_plain;

  llvm::Instruction& instruction() const { return *llvm::cast<llvm::Instruction>(pointer->getUser()); }
};

struct OpenKernel {
  std::unique_ptr<llvm::Module> module;
  /// Takes the bindings, and then a pointer for each parameter to its part of the scalar block. Its loops are in
  /// LLVM's canonical form, and short ones are unrolled.
  llvm::Function* function;
  std::vector<BufferAccess> accesses;
  /// It compares or keeps an address that may belong to either of two parameters. The function is then of no use.
  bool points_into_arguments = false;
};

/// `kernel` is one of the bundle's.
OpenKernel open_kernel(const bundle::Bundle& source, const bundle::Kernel& kernel, llvm::LLVMContext& context);

}  // namespace dc::compiler
