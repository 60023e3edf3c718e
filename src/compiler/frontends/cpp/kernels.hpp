/// The part of the C++ front end that reads Clang's syntax tree.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "compiler/frontends/frontend.hpp"
#include "compiler/passes/passes.hpp"

namespace clang {
class AnnotateAttr;
class ASTContext;
class Decl;
class FieldDecl;
class FunctionDecl;
class ParmVarDecl;
class QualType;
class Sema;
class SourceLocation;
}  // namespace clang

namespace dc::compiler {

struct FoundKernel {
  std::string handle;  ///< Its name in C++, with its namespaces.
  std::string name;    ///< `DC_NAME`, or else the same.
  clang::FunctionDecl* function = nullptr;
  Attributes attributes{};
};

const clang::AnnotateAttr* find_annotation(const clang::Decl& declaration, llvm::StringRef text);

/// Whether the function, or its template, is marked `DC_KERNEL`.
bool is_kernel(const clang::FunctionDecl& function);

/// "DC_GROUP_SIZE" for the annotation that this macro makes; empty for anything but a kernel attribute.
std::string attribute_macro(const clang::AnnotateAttr& attribute);

/// Sets the kernel's name and attributes from its function's, and reports bad ones.
void read_attributes(FoundKernel& kernel);

/// Reports kernel attributes that are out of place, and `DC_SHARED` variables that cannot be.
void check_declarations(clang::ASTContext& context);

/// Every `DC_KERNEL` function and named or explicit instance, in source order.
std::vector<FoundKernel> find_kernels(clang::Sema& sema);

/// Instantiates `dc::detail::entry` around the kernel. Null after an error.
clang::FunctionDecl* instantiate_wrapper(clang::Sema& sema, const FoundKernel& kernel);

/// Instantiates the function template `dc::detail::<name>` with the kernel and then these numbers. Null if it cannot.
clang::FunctionDecl* instantiate_entry(clang::Sema& sema, llvm::StringRef name, clang::FunctionDecl& kernel,
                                       llvm::ArrayRef<unsigned> numbers);

/// `name` behind the named namespaces around `declaration`.
std::string qualify(const clang::Decl& declaration, std::string name);

/// "add_float_4" for `add<float, 4>`.
std::string instance_name(const clang::FunctionDecl& function, std::string (*reword)(std::string) = nullptr);

/// A class with `annotate("dc.half")` or `annotate("dc.bfloat16")` counts as that scalar, and one with
/// `annotate("dc.wrapper")` as its only member.
dc::Type describe_type(const clang::ASTContext& context, clang::QualType type);

/// The first member, at any depth, that holds an address.
const clang::FieldDecl* find_address(const clang::ASTContext& context, clang::QualType type);

/// Adds a parameter to the end of the signature, and gives it its binding and its place among the scalars.
void append_parameter(KernelEntry& entry, Parameter parameter, int position);

/// The kinds of parameter that only a ring kernel has. Those from `Message` on hold a type.
enum class RingPart : std::uint8_t { None, Ring, Barrier, Message, State, Outbox };
RingPart ring_part(const clang::ParmVarDecl& parameter);
bool is_ring_kernel(const clang::FunctionDecl& function);
/// Returns what is wrong with the parameter, to follow its name; or nothing.
std::string add_ring_part(RingInterface& interface, const clang::ParmVarDecl& parameter, const std::string& name);
/// Adds the parameters that the runtime passes.
void finish_ring(KernelEntry& entry, int arity);

/// The signature and positions of the kernel. Nothing after an error.
std::optional<KernelEntry> describe_kernel(clang::Sema& sema, const FoundKernel& kernel);

/// The type of a value parameter, or else of the parameter's elements; canonical and unqualified.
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
