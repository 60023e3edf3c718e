/// The part of the C++ front end that reads Clang's syntax tree.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "compiler/frontends/frontend.hpp"
#include "compiler/passes/passes.hpp"

namespace clang {
class ASTContext;
class FunctionDecl;
class ParmVarDecl;
class QualType;
class Sema;
class SourceLocation;
}  // namespace clang

namespace dc::compiler {

struct FoundKernel {
  std::string name;
  clang::FunctionDecl* function = nullptr;
};

/// Every `DC_KERNEL` function and named or explicit instance, in source order.
std::vector<FoundKernel> find_kernels(clang::Sema& sema);

/// Instantiates `dc::detail::entry` around the kernel. Null after an error.
clang::FunctionDecl* instantiate_wrapper(clang::Sema& sema, const FoundKernel& kernel);

/// The signature and positions of the kernel. Nothing after an error.
std::optional<KernelEntry> describe_kernel(clang::Sema& sema, const FoundKernel& kernel);

/// The type of a value parameter, or of a buffer parameter's elements; canonical and unqualified.
clang::QualType data_type(const clang::ParmVarDecl& parameter);

/// `entries` describe `kernels`.
HostInterface describe_for_host(clang::Sema& sema, const std::vector<FoundKernel>& kernels,
                                const std::vector<KernelEntry>& entries);

/// `message` is plain text, not a format.
void report_error(clang::ASTContext& context, clang::SourceLocation where, const std::string& message);
void report_warning(clang::ASTContext& context, clang::SourceLocation where, const std::string& message);
void report_note(clang::ASTContext& context, clang::SourceLocation where, const std::string& message);

/// As users write it, with namespaces.
std::string spell(const clang::ASTContext& context, clang::QualType type, bool from_global_namespace);

}  // namespace dc::compiler
