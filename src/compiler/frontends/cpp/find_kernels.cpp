#include <clang/AST/ASTContext.h>
#include <clang/AST/Attr.h>
#include <clang/AST/DeclTemplate.h>
#include <clang/Basic/SourceManager.h>
#include <clang/Sema/Sema.h>
#include <clang/Sema/TemplateDeduction.h>

#include "compiler/frontends/cpp/kernels.hpp"

namespace dc::compiler {
using namespace clang;
namespace {

class Finder {
 public:
  explicit Finder(ASTContext& context) : context_(context) {}

  std::vector<FoundKernel> find() {
    search(*context_.getTranslationUnitDecl());
    for (FunctionTemplateDecl* pattern : templates_) add_explicit_instances(*pattern);
    return std::move(kernels_);
  }

 private:
  void search(DeclContext& scope) {
    // A precompiled header holds no kernel.
    for (Decl* declaration : scope.isTranslationUnit() ? scope.noload_decls() : scope.decls()) {
      if (auto* function = dyn_cast<FunctionDecl>(declaration)) {
        consider(*function);
      } else if (auto* pattern = dyn_cast<FunctionTemplateDecl>(declaration)) {
        if (pattern->isFirstDecl() && is_kernel(*pattern->getTemplatedDecl())) templates_.push_back(pattern);
      } else if (const auto* variable = dyn_cast<VarDecl>(declaration)) {
        if (const auto* instance = find_annotation(*variable, "dc.instance")) add_instance(*variable, *instance);
      } else if (isa<NamespaceDecl, LinkageSpecDecl, CXXRecordDecl>(declaration)) {
        search(*cast<DeclContext>(declaration));
      } else if (const auto* generic = dyn_cast<ClassTemplateDecl>(declaration)) {
        search(*generic->getTemplatedDecl());
      }
    }
  }

  void consider(FunctionDecl& function) {
    if (!function.isFirstDecl() || function.getPrimaryTemplate() != nullptr || !is_kernel(function)) return;
    add(qualify(function, function.getNameAsString()), function, function.getLocation());
  }

  void add_instance(const VarDecl& variable, const AnnotateAttr& instance) {
    const APValue* value = variable.evaluateValue();
    const auto* target =
        value != nullptr && value->isLValue() ? value->getLValueBase().dyn_cast<const ValueDecl*>() : nullptr;
    const auto* function = dyn_cast_or_null<FunctionDecl>(target);
    if (function == nullptr || !is_kernel(*function)) {
      return report_error(context_, variable.getLocation(), "DC_INSTANTIATE needs a DC_KERNEL function");
    }
    const auto* name = cast<StringLiteral>((*instance.args_begin())->IgnoreParenCasts());
    add(qualify(variable, name->getString().str()), const_cast<FunctionDecl&>(*function), variable.getLocation());
  }

  void add_explicit_instances(FunctionTemplateDecl& pattern) {
    bool any = false;
    for (FunctionDecl* instance : pattern.specializations()) {
      const TemplateSpecializationKind kind = instance->getTemplateSpecializationKind();
      const bool named = llvm::any_of(kernels_, [&](const FoundKernel& kernel) {
        return kernel.function->getCanonicalDecl() == instance->getCanonicalDecl();
      });
      const bool is_explicit = kind == TSK_ExplicitInstantiationDefinition || kind == TSK_ExplicitSpecialization;
      if (is_explicit && !named) add(qualify(pattern, instance_name(*instance)), *instance, instance->getLocation());
      any = any || named || is_explicit;
    }
    if (!any && context_.getSourceManager().isInMainFile(pattern.getLocation())) {
      const std::string name = pattern.getNameAsString();
      report_warning(context_, pattern.getLocation(),
                     "kernel template '" + name + "' has no instance; add DC_INSTANTIATE(name, " + name + "<...>);");
    }
  }

  void add(const std::string& name, FunctionDecl& declared, SourceLocation where) {
    FunctionDecl* function = declared.getDefinition();
    if (isa<CXXMethodDecl>(declared) || !declared.getDeclName().isIdentifier()) {
      return report_error(context_, where, "a kernel must be a free function with a name");
    }
    if (function == nullptr) return report_error(context_, where, "kernel '" + name + "' is declared but not defined");
    if (const auto [first, is_new] = handles_.try_emplace(name, where); !is_new) {
      report_error(context_, where, "there is already a kernel named '" + name + "'; kernels cannot be overloaded");
      return report_note(context_, first->second, "the first is here");
    }
    FoundKernel& kernel = kernels_.emplace_back(FoundKernel{name, name, function});
    read_attributes(kernel);
    if (const auto [first, is_new] = names_.try_emplace(kernel.name, where); !is_new) {
      report_error(context_, where,
                   "there is already a kernel named '" + kernel.name + "'; " +
                       (function->isFunctionTemplateSpecialization()
                            ? "make DC_NAME depend on the template's parameters, or leave it out"
                            : "give each its own DC_NAME"));
      report_note(context_, first->second, "the first is here");
    }
  }

  ASTContext& context_;
  std::vector<FoundKernel> kernels_;
  std::vector<FunctionTemplateDecl*> templates_;
  llvm::StringMap<SourceLocation> handles_;
  llvm::StringMap<SourceLocation> names_;
};

template <class Kind>
Kind* find_in(const DeclContext* scope, StringRef name) {
  if (scope == nullptr) return nullptr;
  return scope->lookup(&scope->getParentASTContext().Idents.get(name)).template find_first<Kind>();
}

}  // namespace

std::string qualify(const Decl& declaration, std::string name) {
  for (const DeclContext* scope = declaration.getDeclContext(); scope != nullptr; scope = scope->getParent()) {
    const auto* space = dyn_cast<NamespaceDecl>(scope);
    if (space != nullptr && !space->isAnonymousNamespace() && !space->isInline()) {
      name = space->getNameAsString() + "::" + name;
    }
  }
  return name;
}

std::string instance_name(const FunctionDecl& function, std::string (*reword)(std::string)) {
  std::string spelled;
  llvm::raw_string_ostream stream{spelled};
  function.getNameForDiagnostic(stream, function.getASTContext().getPrintingPolicy(), false);
  std::string name;
  for (const char c : reword != nullptr ? reword(spelled) : spelled) {
    if (llvm::isAlnum(c) || !llvm::isASCII(c)) {
      name += c;
    } else if (c == '-') {
      name += "minus_";
    } else if (!name.ends_with('_')) {
      name += '_';
    }
  }
  return StringRef{name}.rtrim('_').str();
}

const AnnotateAttr* find_annotation(const Decl& declaration, StringRef text) {
  for (const auto* attribute : declaration.specific_attrs<AnnotateAttr>()) {
    if (attribute->getAnnotation() == text) return attribute;
  }
  return nullptr;
}

bool is_kernel(const FunctionDecl& function) {
  const FunctionDecl* pattern =
      function.getPrimaryTemplate() != nullptr ? function.getPrimaryTemplate()->getTemplatedDecl() : &function;
  return find_annotation(*function.getMostRecentDecl(), "dc.kernel") != nullptr ||
         find_annotation(*pattern->getMostRecentDecl(), "dc.kernel") != nullptr;
}

std::vector<FoundKernel> find_kernels(Sema& sema) { return Finder{sema.getASTContext()}.find(); }

FunctionDecl* instantiate_entry(Sema& sema, StringRef name, FunctionDecl& kernel, ArrayRef<unsigned> numbers) {
  const SourceLocation where = kernel.getLocation();
  const auto* dc = find_in<NamespaceDecl>(sema.getASTContext().getTranslationUnitDecl(), "dc");
  auto* pattern = find_in<FunctionTemplateDecl>(find_in<NamespaceDecl>(dc, "detail"), name);
  if (pattern == nullptr) return nullptr;

  TemplateArgumentListInfo arguments{where, where};
  const auto add = [&](Expr* argument) { arguments.addArgument({TemplateArgument{argument}, argument}); };
  add(sema.BuildDeclRefExpr(&kernel, kernel.getType(), VK_LValue, where));
  for (const unsigned number : numbers) add(sema.ActOnIntegerConstant(where, number).get());
  FunctionDecl* wrapper = nullptr;
  sema::TemplateDeductionInfo deduction{where};
  if (sema.DeduceTemplateArguments(pattern, &arguments, wrapper, deduction) != TemplateDeductionResult::Success) {
    return nullptr;
  }
  if (!wrapper->isDefined()) sema.InstantiateFunctionDefinition(where, wrapper, true, true);
  sema.PerformPendingInstantiations();
  return wrapper;
}

FunctionDecl* instantiate_wrapper(Sema& sema, const FoundKernel& kernel) {
  FunctionDecl* wrapper = instantiate_entry(sema, is_ring_kernel(*kernel.function) ? "ring_entry" : "entry",
                                            *kernel.function, {kernel.function->getNumParams()});
  if (wrapper == nullptr) {
    report_error(sema.getASTContext(), kernel.function->getLocation(),
                 "cannot wrap kernel '" + kernel.name + "'; include <dotcompute/kernel.hpp>");
  }
  return wrapper;
}

}  // namespace dc::compiler
