#include <clang/AST/ASTContext.h>
#include <clang/AST/DeclTemplate.h>
#include <clang/AST/RecordLayout.h>
#include <clang/Lex/HeaderSearch.h>
#include <clang/Lex/Preprocessor.h>
#include <clang/Sema/Sema.h>

#include <filesystem>
#include <map>
#include <utility>

#include "compiler/frontends/cpp/kernels.hpp"

namespace dc::compiler {
using namespace clang;
namespace {

class HostDescriber {
 public:
  explicit HostDescriber(Sema& sema)
      : context_(sema.getASTContext()),
        sources_(sema.getSourceManager()),
        headers_(sema.getPreprocessor().getHeaderSearchInfo()) {}

  /// Returns the parameter's type in C++.
  std::string add(const ParmVarDecl& source, const Parameter& parameter) {
    const QualType type = data_type(source);
    add_type(source);
    if (parameter.kind == Parameter::Kind::Value) return spell(context_, type, true);
    const std::string span = source.getType().getNonReferenceType()->getAsCXXRecordDecl()->getNameAsString();
    return "::dc::" + span + "<" + spell(context_, parameter.access == Access::Read ? type.withConst() : type, true) +
           ">";
  }

  /// The type of a message or a state, which need not be one that the host can name.
  void add_if_shared(const ParmVarDecl& source) {
    if (is_shared(data_type(source))) add_type(source);
  }

  HostInterface finish() {
    for (const auto& [order, include] : includes_) interface_.includes.push_back(include);
    return std::move(interface_);
  }

 private:
  void add_type(const ParmVarDecl& source) {
    const QualType type = data_type(source);
    if (type->isBuiltinType() || !seen_.insert(type.getTypePtr()).second) return;
    include_declarations(type, source);
    const dc::Type described = describe_type(context_, type);
    HostType host{spell(context_, type, true), described.size, described.alignment, {}};
    add_members(type, "", 0, host.members);
    interface_.types.push_back(std::move(host));
  }

  bool is_nameable(const TagDecl& tag) const {
    return tag.hasNameForLinkage() && tag.isDefinedOutsideFunctionOrMethod() &&
           sources_.getFileID(sources_.getExpansionLoc(tag.getLocation())) != sources_.getMainFileID();
  }

  bool is_shared(const TemplateArgument& argument) const {
    if (argument.getKind() == TemplateArgument::Type) return is_shared(argument.getAsType());
    return argument.getKind() == TemplateArgument::Integral && is_shared(argument.getIntegralType());
  }

  bool is_shared(QualType type) const {
    const TagDecl* tag = context_.getBaseElementType(type)->getAsTagDecl();
    const auto* instance = dyn_cast_or_null<ClassTemplateSpecializationDecl>(tag);
    if (instance != nullptr && !llvm::all_of(instance->getTemplateArgs().asArray(),
                                             [&](const TemplateArgument& each) { return is_shared(each); })) {
      return false;
    }
    return tag == nullptr || is_nameable(*tag);
  }

  void include_declarations(QualType type, const ParmVarDecl& source) {
    const TagDecl* tag = context_.getBaseElementType(type)->getAsTagDecl();
    if (tag == nullptr) return;
    if (const auto* instance = dyn_cast<ClassTemplateSpecializationDecl>(tag)) {
      for (const TemplateArgument& argument : instance->getTemplateArgs().asArray()) include_argument(argument, source);
    }
    if (StringRef{tag->getQualifiedNameAsString()}.starts_with("dc::")) {
      includes_[FileID{}] = "<dotcompute/kernel.hpp>";
      return;
    }
    const std::string name = spell(context_, type, false);
    FileID file = sources_.getFileID(sources_.getExpansionLoc(tag->getLocation()));
    if (!is_nameable(*tag)) {
      report_error(
          context_, source.getLocation(),
          "the host cannot name '" + name + "'; declare it in a header that both the kernels and the host include");
      return report_note(context_, tag->getLocation(), "it is declared here");
    }
    // The header that the kernel file itself names is the one that is known to work on its own.
    const auto includer = [&] { return sources_.getFileID(sources_.getExpansionLoc(sources_.getIncludeLoc(file))); };
    while (includer().isValid() && includer() != sources_.getMainFileID()) file = includer();
    const OptionalFileEntryRef entry = sources_.getFileEntryRefForID(file);
    if (!entry) return;
    includes_[file] = sources_.isInSystemHeader(sources_.getLocForStartOfFile(file))
                          ? "<" + headers_.suggestPathToFileForDiagnostics(*entry, "") + ">"
                          : '"' + std::filesystem::absolute(entry->getName().str()).string() + '"';
  }

  void include_argument(const TemplateArgument& argument, const ParmVarDecl& source) {
    if (argument.getKind() == TemplateArgument::Type) include_declarations(argument.getAsType(), source);
    if (argument.getKind() == TemplateArgument::Integral) include_declarations(argument.getIntegralType(), source);
    if (argument.getKind() == TemplateArgument::Pack) {
      for (const TemplateArgument& each : argument.pack_elements()) include_argument(each, source);
    }
  }

  /// A built-in type, or a standard template of such types: one that every program can name.
  static bool is_standard(QualType type) {
    const auto* instance = dyn_cast_or_null<ClassTemplateSpecializationDecl>(type->getAsCXXRecordDecl());
    if (instance == nullptr) return type->isBuiltinType();
    return instance->isInStdNamespace() &&
           llvm::all_of(instance->getTemplateArgs().asArray(), [](const TemplateArgument& each) {
             return each.getKind() == TemplateArgument::Type
                        ? is_standard(each.getAsType())
                        : each.getKind() == TemplateArgument::Integral && is_standard(each.getIntegralType());
           });
  }

  /// Public members at any depth. Those of library types are the library's business.
  void add_members(QualType type, const std::string& prefix, std::uint64_t offset, std::vector<HostMember>& members) {
    const CXXRecordDecl* record = type->getAsCXXRecordDecl();
    if (record == nullptr || sources_.isInSystemHeader(record->getLocation())) return;
    const ASTRecordLayout& layout = context_.getASTRecordLayout(record);
    for (const FieldDecl* field : record->fields()) {
      if (field->getAccess() != AS_public || field->isBitField()) continue;
      const std::uint64_t start = offset + layout.getFieldOffset(field->getFieldIndex()) / 8;
      std::string path = prefix + field->getNameAsString();
      if (!field->isAnonymousStructOrUnion()) {
        const QualType element = context_.getBaseElementType(field->getType()).getCanonicalType().getUnqualifiedType();
        members.push_back({path, start, context_.getTypeSize(field->getType()) / 8,
                           is_standard(element) ? spell(context_, element, true) : ""});
        for (QualType level = field->getType(); const auto* array = context_.getAsArrayType(level);
             level = array->getElementType()) {
          path += "[0]";
        }
        path += '.';
      }
      add_members(context_.getBaseElementType(field->getType()), path, start, members);
    }
    // With several bases a name may be ambiguous; their sizes still show in the offsets of what follows.
    if (record->getNumBases() != 1 || record->bases_begin()->getAccessSpecifier() != AS_public) return;
    const QualType base = record->bases_begin()->getType();
    std::vector<HostMember> inherited;
    add_members(base, prefix, offset + layout.getBaseClassOffset(base->getAsCXXRecordDecl()).getQuantity(), inherited);
    for (HostMember& member : inherited) {
      const StringRef name =
          StringRef{member.path}.substr(prefix.size()).take_until([](char c) { return c == '.' || c == '['; });
      if (record->lookup(&context_.Idents.get(name)).empty()) members.push_back(std::move(member));
    }
  }

  ASTContext& context_;
  SourceManager& sources_;
  HeaderSearch& headers_;
  HostInterface interface_;
  llvm::SmallPtrSet<const clang::Type*, 8> seen_;
  std::map<FileID, std::string> includes_;  ///< File ids grow in the order of inclusion.
};

}  // namespace

HostInterface describe_for_host(Sema& sema, const std::vector<FoundKernel>& kernels,
                                const std::vector<KernelEntry>& entries) {
  HostDescriber describer{sema};
  std::vector<std::vector<std::string>> parameters;
  for (const auto [kernel, entry] : llvm::zip(kernels, entries)) {
    std::vector<std::string>& types = parameters.emplace_back();
    for (const auto [parameter, position] : llvm::zip(entry.kernel.signature.parameters, entry.positions)) {
      if (std::cmp_greater_equal(position, kernel.function->getNumParams())) break;  // The runtime's own.
      types.push_back(describer.add(*kernel.function->getParamDecl(position), parameter));
    }
    for (const ParmVarDecl* source : kernel.function->parameters()) {
      if (ring_part(*source) >= RingPart::Message) describer.add_if_shared(*source);
    }
  }
  HostInterface interface = describer.finish();
  interface.parameters = std::move(parameters);
  for (const FoundKernel& kernel : kernels) interface.handles.push_back(kernel.handle);
  return interface;
}

}  // namespace dc::compiler
