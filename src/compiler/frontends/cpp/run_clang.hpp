#pragma once

#include <dotcompute/compile_options.hpp>

#include <llvm/ADT/STLFunctionalExtras.h>

#include <memory>
#include <string>
#include <string_view>
#include <vector>

namespace clang {
class CodeGenerator;
class Sema;
}  // namespace clang

namespace llvm {
class LLVMContext;
class Module;
}  // namespace llvm

namespace dc::compiler {

struct ClangSteps {
  /// After the file has been parsed without error; may still instantiate templates.
  llvm::function_ref<void(clang::Sema&, clang::CodeGenerator&)> parsed;
  /// After IR has been generated without error, while errors can still be reported against the source.
  llvm::function_ref<void(clang::Sema&, llvm::Module&)> generated;
};

struct ClangResult {
  std::unique_ptr<llvm::Module> module;  ///< Unoptimised.
  std::vector<std::string> files;        ///< Every file that was included.
};

/// Compiles C++20 for the host's triple. Appends to `log`, and throws `CompileError` after an error. `precompiled` is
/// empty, or what `precompile` has made of the source's first lines with the same options.
ClangResult run_clang(std::string_view source, const CompileOptions& options, const ClangSteps& steps,
                      llvm::LLVMContext& context, std::string& log, std::string_view precompiled = {});

/// Empty if the source gives any error or warning.
std::string precompile(std::string_view source, const CompileOptions& options);

}  // namespace dc::compiler
