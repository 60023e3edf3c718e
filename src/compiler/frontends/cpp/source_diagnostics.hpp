#pragma once

#include <clang/Basic/SourceLocation.h>

#include "compiler/passes/diagnostics.hpp"

namespace clang {
class ASTContext;
}  // namespace clang

namespace dc::compiler {

/// Reports the findings of IR passes through Clang, with the source line and a caret like any other error.
class SourceDiagnostics final : public Diagnostics {
 public:
  explicit SourceDiagnostics(clang::ASTContext& context) : context_(context) {}

  void error(const llvm::DILocation* where, const std::string& message) override;
  void note(const llvm::DILocation* where, const std::string& message) override;
  bool failed() const override;
  bool is_users(const llvm::DILocation* where) override;
  std::string describe(const llvm::DILocation* where) override;

 private:
  /// Invalid if `where` names no place in a file that was read.
  clang::SourceLocation locate(const llvm::DILocation* where) const;

  clang::ASTContext& context_;
};

}  // namespace dc::compiler
