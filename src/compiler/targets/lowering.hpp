/// What the targets share.
#pragma once

#include <llvm/IR/Module.h>
#include <llvm/Target/TargetMachine.h>

#include <memory>
#include <string>
#include <vector>

#include "bundle/bundle.hpp"
#include "compiler/ir/kernel_ir.hpp"
#include "compiler/targets/target.hpp"

namespace dc::compiler {

struct KernelFunction {
  llvm::Function* function;
  const Signature* signature;
};

/// One image in the making. The target may do with the module as it likes.
struct Lowering {
  const bundle::Bundle& bundle;
  const ImageRequest& request;
  llvm::Module& module;
  std::vector<KernelFunction> kernels;
  std::string& log;
};

/// Also gives `module` the machine's triple and data layout. The machine never fuses operations by itself.
std::unique_ptr<llvm::TargetMachine> retarget(llvm::Module& module, const std::string& triple,
                                              llvm::StringRef processor, llvm::StringRef features,
                                              const bundle::Bundle& bundle);

std::string emit_code(llvm::Module& module, llvm::TargetMachine& machine, llvm::CodeGenFileType type);

/// Optimises as far as helps an analysis of how lanes differ, without copying code along branches.
void simplify_for_lanes(llvm::Function& kernel, llvm::TargetMachine& machine);

/// Creates the function that a back end will call, and gives it the kernel's name and a scope for debug information.
llvm::Function* create_entry(llvm::Function& kernel, llvm::FunctionType* type, llvm::IRBuilderBase& builder);

/// Inlines `call`, and replaces the position and fault queries of the whole caller by what the callbacks give.
struct LaunchValues {
  llvm::function_ref<llvm::Value*(PositionQuery)> position;
  llvm::Value* fault_record;
  llvm::Value* tag;
};
void inline_kernels(llvm::ArrayRef<llvm::CallInst*> calls, const LaunchValues& values);

/// "file:line:column" of the kernel's first statement, for remarks.
std::string kernel_location(const llvm::Function& kernel, const bundle::Bundle& bundle);

}  // namespace dc::compiler
