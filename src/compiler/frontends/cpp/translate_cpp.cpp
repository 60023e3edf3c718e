#include "compiler/frontends/cpp/translate_cpp.hpp"

#include <clang/AST/GlobalDecl.h>
#include <clang/Basic/SourceManager.h>
#include <clang/CodeGen/ModuleBuilder.h>
#include <clang/Sema/Sema.h>
#include <llvm/ADT/SetVector.h>
#include <llvm/IR/DebugInfo.h>
#include <llvm/IR/Module.h>
#include <llvm/Transforms/Utils/Cloning.h>

#include "compiler/compile_error.hpp"
#include "compiler/frontends/cpp/kernels.hpp"
#include "compiler/frontends/cpp/prelude.hpp"
#include "compiler/frontends/cpp/run_clang.hpp"
#include "compiler/frontends/cpp/source_diagnostics.hpp"
#include "compiler/input_record.hpp"
#include "compiler/ir/kernel_ir.hpp"

namespace dc::compiler {
namespace {

std::unique_ptr<llvm::Module> support_library(llvm::LLVMContext& context, std::string& log) {
  static const auto built = [&] {
    const InputRecord own;
    llvm::LLVMContext scratch;
    const ClangResult result = run_clang("#include <support_library.cpp>\n", {}, {}, scratch, log);
    llvm::StripDebugInfo(*result.module);  // Its code then belongs to the line that calls it.
    return std::pair{write_bitcode(*result.module), own.finish()};
  }();
  if (InputRecord* record = InputRecord::current()) record->add(built.second);
  return read_bitcode(built.first, context);
}

/// One function under two names needs two wrappers, since each becomes a kernel of its own.
void separate_wrappers(llvm::Module& module, std::vector<KernelEntry>& entries) {
  llvm::StringSet<> taken;
  for (KernelEntry& entry : entries) {
    if (taken.insert(entry.wrapper).second) continue;
    llvm::ValueToValueMapTy map;
    entry.wrapper = llvm::CloneFunction(module.getFunction(entry.wrapper), map)->getName();
  }
}

/// Marks the kernels that reach a `DC_SHARED` variable. Those inside `dc::group_sum` and the like suit any group.
void find_sized_groups(llvm::Module& module, std::vector<KernelEntry>& entries) {
  llvm::SetVector<const llvm::Value*> reaching;
  for (const llvm::GlobalVariable& global : module.globals()) {
    if (global.getSection() == "dc.shared" && !global.getName().starts_with("_ZZN2dc6detail")) reaching.insert(&global);
  }
  for (std::size_t i = 0; i < reaching.size(); ++i) {
    for (const llvm::User* user : reaching[i]->users()) {
      const auto* instruction = llvm::dyn_cast<llvm::Instruction>(user);
      reaching.insert(instruction != nullptr ? instruction->getFunction() : user);
    }
  }
  for (KernelEntry& entry : entries) {
    if (reaching.contains(module.getFunction(entry.wrapper))) entry.kernel.signature.needs_group_size = true;
  }
}

Translation translate_with(std::string_view prelude, std::string_view source, const CompileOptions& options,
                           bool for_host, std::string& log) {
  Translation translation;
  std::vector<KernelEntry> entries;
  llvm::LLVMContext context;

  const auto parsed = [&](clang::Sema& sema, clang::CodeGenerator& generator) {
    check_declarations(sema.getASTContext());
    const std::vector<FoundKernel> kernels = find_kernels(sema);
    for (const FoundKernel& kernel : kernels) {
      std::optional<KernelEntry> entry = describe_kernel(sema, kernel);
      if (const clang::FunctionDecl* wrapper = entry ? instantiate_wrapper(sema, kernel) : nullptr) {
        entry->wrapper = generator.GetMangledName(clang::GlobalDecl{wrapper});
        entries.push_back(std::move(*entry));
      }
    }
    if (sema.getDiagnostics().hasErrorOccurred()) return;
    if (kernels.empty()) {
      const clang::SourceManager& sources = sema.getSourceManager();
      report_error(sema.getASTContext(), sources.getLocForStartOfFile(sources.getMainFileID()),
                   "this file has no kernel; include <dotcompute/kernel.hpp> and mark a function with DC_KERNEL");
    } else if (for_host) {
      translation.interface = describe_for_host(sema, kernels, entries);
    }
  };
  const auto generated = [&](clang::Sema& sema, llvm::Module& module) {
    SourceDiagnostics diagnostics{sema.getASTContext()};
    const auto library = [&] { return support_library(context, log); };
    separate_wrappers(module, entries);
    find_sized_groups(module, entries);
    normalize(module, entries, {options.optimization == 0, library}, diagnostics);
  };
  ClangResult result = run_clang(source, options, {parsed, generated}, context, log, prelude);

  bundle::Bundle& bundle = translation.bundle;
  bundle.name = options.name;
  bundle.optimization = options.optimization;
  bundle.debug_info = options.debug_info;
  bundle.fast_math = options.fast_math;
  for (KernelEntry& entry : entries) bundle.kernels.push_back(std::move(entry.kernel));
  bundle.ir_version = kIrVersion;
  bundle.ir = write_bitcode(*result.module);
  translation.files = std::move(result.files);
  return translation;
}

}  // namespace

Translation translate_cpp(std::string_view source, const CompileOptions& options, bool for_host, std::string& log) {
  if (const std::string_view prelude = for_host ? "" : find_prelude(source, options); !prelude.empty()) {
    // A message that leads into our headers would name the prelude, so such a file is read again without it.
    const std::size_t start = log.size();
    const auto names_prelude = [&] { return log.find(kPreludeName, start) != std::string::npos; };
    try {
      Translation translation = translate_with(prelude, source, options, for_host, log);
      if (!names_prelude()) return translation;
    } catch (const CompileError&) {
      if (!names_prelude()) throw;
    }
    log.resize(start);
  }
  return translate_with({}, source, options, for_host, log);
}

}  // namespace dc::compiler
