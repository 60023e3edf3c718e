#include <llvm/Analysis/TargetLibraryInfo.h>
#include <llvm/IR/Module.h>
#include <llvm/Passes/PassBuilder.h>

#include "compiler/compile_error.hpp"
#include "compiler/passes/passes.hpp"

namespace dc::compiler {
using namespace llvm;
namespace {

class Pipeline {
 public:
  Pipeline(const Module& module, TargetMachine* machine) : builder_(machine, tuning()) {
    TargetLibraryInfoImpl library{Triple{module.getTargetTriple()}};
    library.disableAllFunctions();
    functions_.registerPass([&] { return TargetLibraryAnalysis{library}; });
    builder_.registerModuleAnalyses(modules_);
    builder_.registerCGSCCAnalyses(call_graphs_);
    builder_.registerFunctionAnalyses(functions_);
    builder_.registerLoopAnalyses(loops_);
    builder_.crossRegisterProxies(loops_, functions_, call_graphs_, modules_);
  }

  void run(Module& module, StringRef text) { parse<ModulePassManager>(text).run(module, modules_); }
  void run(Function& function, StringRef text) { parse<FunctionPassManager>(text).run(function, functions_); }

 private:
  /// Lanes belong to work-items; nothing is vectorised within one.
  static PipelineTuningOptions tuning() {
    PipelineTuningOptions options;
    options.LoopVectorization = false;
    options.LoopInterleaving = false;
    options.SLPVectorization = false;
    return options;
  }

  template <class Passes>
  Passes parse(StringRef text) {
    Passes passes;
    if (Error error = builder_.parsePassPipeline(passes, text)) {
      throw CompileError("internal fault: " + toString(std::move(error)));
    }
    return passes;
  }

  PassBuilder builder_;
  LoopAnalysisManager loops_;
  FunctionAnalysisManager functions_;
  CGSCCAnalysisManager call_graphs_;
  ModuleAnalysisManager modules_;
};

}  // namespace

void run_llvm_passes(Module& module, StringRef pipeline, TargetMachine* machine) {
  Pipeline{module, machine}.run(module, pipeline);
}

void run_llvm_passes(Function& function, StringRef pipeline, TargetMachine* machine) {
  Pipeline{*function.getParent(), machine}.run(function, pipeline);
}

}  // namespace dc::compiler
