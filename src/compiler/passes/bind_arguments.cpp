#include <llvm/ADT/StringExtras.h>
#include <llvm/IR/DebugInfoMetadata.h>
#include <llvm/IR/Module.h>

#include "compiler/ir/kernel_ir.hpp"
#include "compiler/passes/passes.hpp"

namespace dc::compiler {
using namespace llvm;
namespace {

/// An identifier for every target's assembler. The prefix keeps a kernel called `sin` apart from the C library's.
std::string symbol_for(const Module& module, StringRef name) {
  std::string symbol = "dc_kernel_";
  for (const char c : name) symbol += isAlnum(c) ? c : '_';
  while (module.getNamedValue(symbol) != nullptr) symbol += '_';
  return symbol;
}

}  // namespace

Function* bind_arguments(Function& wrapper, const KernelEntry& entry) {
  Module& module = *wrapper.getParent();
  LLVMContext& context = module.getContext();
  const Signature& signature = entry.kernel.signature;
  const SmallVector<Type*> pointers(signature.binding_count + 1, PointerType::getUnqual(context));
  Function* kernel = Function::Create(FunctionType::get(Type::getVoidTy(context), pointers, false),
                                      GlobalValue::ExternalLinkage, symbol_for(module, signature.name), module);
  kernel->addFnAttr(kKernelAttribute, signature.name);
  kernel->setDoesNotThrow();
  kernel->setMustProgress();
  kernel->splice(kernel->begin(), &wrapper);
  if (DISubprogram* subprogram = wrapper.getSubprogram()) {
    subprogram->replaceLinkageName(nullptr);
    kernel->setSubprogram(subprogram);
  }
  wrapper.eraseFromParent();

  Argument* scalars = kernel->getArg(signature.binding_count);
  describe_scalars(*scalars, signature.scalar_size);

  for (CallInst* call : calls_in(*kernel)) {
    const StringRef callee = callee_name(call);
    if (!callee.starts_with("dc.entry.")) continue;
    const auto position = cast<ConstantInt>(call->getArgOperand(0))->getSExtValue();
    const Parameter& parameter = signature.parameters[find(entry.positions, position) - entry.positions.begin()];
    if (callee == "dc.entry.binding") {
      kernel->getArg(parameter.binding)->setName(parameter.name);
      replace_and_erase(call, kernel->getArg(parameter.binding));
    } else {
      IRBuilder<> builder{call};
      replace_and_erase(call, builder.CreateConstInBoundsGEP1_64(builder.getInt8Ty(), scalars, parameter.offset));
    }
  }
  return kernel;
}

}  // namespace dc::compiler
