#include "compiler/targets/lowering.hpp"

#include <llvm/IR/DebugInfoMetadata.h>
#include <llvm/IR/InstIterator.h>
#include <llvm/IR/LegacyPassManager.h>
#include <llvm/MC/TargetRegistry.h>
#include <llvm/Support/TargetSelect.h>
#include <llvm/Transforms/Utils/Cloning.h>

#include "compiler/compile_error.hpp"
#include "compiler/passes/passes.hpp"

namespace dc::compiler {
using namespace llvm;
namespace {

/// Leaves out jump threading and unswitching, which copy code along branches: where those turn
/// out to diverge, the lanes would run both copies.
constexpr StringLiteral kSimplify =
    "sroa,early-cse<memssa>,simplifycfg,instcombine<no-verify-fixpoint>,"
    "loop-mssa(loop-instsimplify,loop-simplifycfg,licm,loop-rotate,licm),simplifycfg,instcombine<no-verify-fixpoint>,"
    "loop(indvars,loop-deletion,loop-unroll-full),sroa,gvn,sccp,instcombine<no-verify-fixpoint>,dse,loop-mssa(licm),"
    "adce,simplifycfg<hoist-common-insts;sink-common-insts>,instcombine<no-verify-fixpoint>";

}  // namespace

std::unique_ptr<TargetMachine> retarget(Module& module, const std::string& triple, StringRef processor,
                                        StringRef features, const bundle::Bundle& bundle) {
  InitializeAllTargetInfos();
  InitializeAllTargets();
  InitializeAllTargetMCs();
  InitializeAllAsmPrinters();
  std::string problem;
  const Target* target = TargetRegistry::lookupTarget(triple, problem);
  if (target == nullptr) throw CompileError("this LLVM cannot generate code for " + triple + ": " + problem);

  TargetOptions options;
  options.AllowFPOpFusion = bundle.fast_math ? FPOpFusion::Fast : FPOpFusion::Strict;
  options.UnsafeFPMath = bundle.fast_math;
  // In a small model LLVM makes a table of pointers hold distances from itself, which PTX cannot express.
  const CodeModel::Model model = Triple{triple}.isNVPTX() ? CodeModel::Large : CodeModel::Small;
  std::unique_ptr<TargetMachine> machine{target->createTargetMachine(
      triple, processor, features, options, Reloc::PIC_, model, *CodeGenOpt::getLevel(bundle.optimization))};
  module.setTargetTriple(triple);
  module.setDataLayout(machine->createDataLayout());
  return machine;
}

std::string emit_code(Module& module, TargetMachine& machine, CodeGenFileType type) {
  verify_llvm_ir(module, "optimisation");
  SmallString<0> code;
  raw_svector_ostream stream{code};
  legacy::PassManager passes;
  if (machine.addPassesToEmitFile(passes, stream, nullptr, type)) {
    throw CompileError("this LLVM cannot write code for " + module.getTargetTriple());
  }
  passes.run(module);
  return code.str().str();
}

void simplify_for_lanes(Function& kernel, TargetMachine& machine) { run_llvm_passes(kernel, kSimplify, &machine); }

Function* create_entry(Function& kernel, FunctionType* type, IRBuilderBase& builder) {
  Module& module = *kernel.getParent();
  Function* entry = Function::Create(type, GlobalValue::ExternalLinkage, "", module);
  entry->takeName(&kernel);
  entry->addFnAttrs(AttrBuilder{module.getContext(), kernel.getAttributes().getFnAttrs()});
  kernel.setLinkage(GlobalValue::InternalLinkage);
  builder.SetInsertPoint(BasicBlock::Create(module.getContext(), "entry", entry));
  open_artificial_scope(*entry, kernel, builder);
  return entry;
}

void inline_kernels(ArrayRef<CallInst*> calls, const LaunchValues& values) {
  Function& entry = *calls.front()->getFunction();
  for (CallInst* call : calls) {
    Function* kernel = call->getCalledFunction();
    InlineFunctionInfo info;
    if (const InlineResult result = InlineFunction(*call, info, false, nullptr, false); !result.isSuccess()) {
      throw CompileError(std::string{"internal fault: cannot inline a kernel: "} + result.getFailureReason());
    }
    if (kernel->use_empty()) kernel->eraseFromParent();
  }
  for (CallInst* call : calls_in(entry)) {
    if (const std::optional<PositionQuery> query = as_position(call)) {
      replace_and_erase(call, values.position(*query));
    } else if (callee_name(call) == kFaultRecord) {
      replace_and_erase(call, values.fault_record);
    } else if (callee_name(call) == kLaunchTag) {
      replace_and_erase(call, values.tag);
    }
  }
}

std::string kernel_location(const Function& kernel, const bundle::Bundle& bundle) {
  for (const Instruction& instruction : instructions(kernel)) {
    // The outermost frame that is not the front end's wrapper is the user's kernel.
    const DISubprogram* outermost = nullptr;
    for (const DILocation* frame = instruction.getDebugLoc(); frame != nullptr; frame = frame->getInlinedAt()) {
      if (frame->getFile() != kernel.getSubprogram()->getFile()) outermost = frame->getScope()->getSubprogram();
    }
    if (outermost != nullptr && !outermost->getFilename().contains("dotcompute/kernel/") &&
        !outermost->getFilename().contains("lib/dotcompute/")) {
      return outermost->getFilename().str() + ":" + std::to_string(outermost->getLine()) + ":1";
    }
  }
  return bundle.name;
}

}  // namespace dc::compiler
