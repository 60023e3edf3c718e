#include <clang/AST/ASTContext.h>
#include <clang/AST/Attr.h>
#include <clang/AST/DeclTemplate.h>
#include <clang/Basic/SourceManager.h>
#include <dotcompute/code_abi.h>
#include <llvm/ADT/StringExtras.h>
#include <llvm/Support/JSON.h>

#include "compiler/frontends/cpp/kernels.hpp"

namespace dc::compiler {
using namespace clang;
namespace {

constexpr std::uint32_t kMaxVectorWidth = 64;

void refuse(ASTContext& context, const AnnotateAttr& attribute, const std::string& why) {
  report_error(context, context.getSourceManager().getExpansionLoc(attribute.getLocation()),
               attribute_macro(attribute) + " " + why);
}

/// Each function of this class reports what is wrong with one attribute, and then returns nothing.
class Values {
 public:
  Values(ASTContext& context, const AnnotateAttr& attribute) : context_(context), attribute_(attribute) {}

  std::optional<std::string> name() const {
    std::optional<std::string> text = string();
    if (!text) return fail("takes one string, as in DC_NAME(\"blur\")");
    if (text->empty()) return fail("cannot be empty");
    if (!llvm::json::isUTF8(*text) ||
        llvm::any_of(*text, [](char c) { return llvm::isASCII(c) && !llvm::isPrint(c); })) {
      return fail("must be UTF-8 text without control characters");
    }
    return text;
  }

  std::optional<std::array<std::uint32_t, 3>> group_size() const {
    const auto sides = integers();
    if (sides.empty() || sides.size() > 3) return fail("takes one to three integers, as in DC_GROUP_SIZE(16, 16)");
    std::array<std::uint32_t, 3> size{1, 1, 1};
    std::string shape;
    for (const auto [axis, side] : llvm::enumerate(sides)) {
      if (!side.isStrictlyPositive()) return fail("has a side of " + toString(side, 10) + "; each must be at least 1");
      size[axis] = side.getLimitedValue(DC_MAX_GROUP_ITEMS + 1);
      shape += (axis == 0 ? "" : " x ") + toString(side, 10);
    }
    if (size[0] * size[1] * size[2] > DC_MAX_GROUP_ITEMS) {
      return fail("asks for " + shape + " items, and a group has at most " + std::to_string(DC_MAX_GROUP_ITEMS));
    }
    return size;
  }

  std::optional<std::vector<std::string>> backends() const {
    const std::string list = string().value_or("");
    llvm::SmallVector<StringRef> parts;
    StringRef{list}.split(parts, ',');
    std::vector<std::string> names;
    for (const StringRef part : parts) {
      const StringRef name = part.trim();
      if (name.empty() || !llvm::all_of(name, [](char c) { return llvm::isAlnum(c) || c == '_' || c == '-'; })) {
        return fail("takes the names of back ends, without quotes, as in DC_BACKENDS(cpu, cuda)");
      }
      if (llvm::is_contained(names, name)) return fail("names '" + name.str() + "' twice");
      names.push_back(name.str());
    }
    return names;
  }

  std::optional<std::uint32_t> vector_width() const {
    const auto widths = integers();
    if (widths.size() != 1) return fail("takes one integer, as in DC_VECTOR_WIDTH(8)");
    const llvm::APSInt& width = widths.front();
    if (width.isNegative() || !width.isPowerOf2() || width.ugt(kMaxVectorWidth)) {
      return fail("is " + toString(width, 10) + ", but it must be a power of two from 1 to " +
                  std::to_string(kMaxVectorWidth));
    }
    return width.getZExtValue();
  }

 private:
  std::nullopt_t fail(const std::string& why) const {
    refuse(context_, attribute_, why);
    return std::nullopt;
  }

  std::optional<std::string> string() const {
    if (attribute_.args_size() != 1) return std::nullopt;
    const Expr& argument = **attribute_.args_begin();
    // A literal is read whole, so that a zero byte does not cut it short unnoticed.
    if (const auto* literal = dyn_cast<StringLiteral>(argument.IgnoreParenCasts())) {
      return literal->getCharByteWidth() == 1 ? std::optional{literal->getString().str()} : std::nullopt;
    }
    const QualType type = argument.getType();
    if (!type->isPointerType() || !type->getPointeeType()->isCharType()) return std::nullopt;
    return argument.tryEvaluateString(context_);
  }

  /// Empty unless every argument is one.
  llvm::SmallVector<llvm::APSInt, 3> integers() const {
    llvm::SmallVector<llvm::APSInt, 3> values;
    for (const Expr* argument : attribute_.args()) {
      Expr::EvalResult result;
      if (argument->getType()->isBooleanType() || !argument->EvaluateAsInt(result, context_)) return {};
      values.push_back(result.Val.getInt());
    }
    return values;
  }

  ASTContext& context_;
  const AnnotateAttr& attribute_;
};

/// The attribute as a declaration of `function` has it, or null. Declarations may repeat it, but must agree.
template <class Value, class Read>
const AnnotateAttr* read(const FunctionDecl& function, StringRef annotation, Value& value, Read read_value) {
  ASTContext& context = function.getASTContext();
  const AnnotateAttr* latest = nullptr;
  for (const FunctionDecl* each = function.getMostRecentDecl(); each != nullptr; each = each->getPreviousDecl()) {
    // The first declaration of a specialisation is made from its template, whose attributes it may replace.
    if (latest != nullptr && each->isFirstDecl() && function.isFunctionTemplateSpecialization()) break;
    bool seen = false;
    for (const auto* attribute : each->specific_attrs<AnnotateAttr>()) {
      if (attribute->getAnnotation() != annotation || attribute->isInherited()) continue;
      if (std::exchange(seen, true)) {
        refuse(context, *attribute, "is given twice");
      } else if (const std::optional<Value> found = std::invoke(read_value, Values{context, *attribute})) {
        if (latest == nullptr) {
          latest = attribute;
          value = *found;
        } else if (*found != value) {
          refuse(context, *latest, "differs from that of an earlier declaration");
        }
      }
    }
  }
  return latest;
}

}  // namespace

std::string attribute_macro(const AnnotateAttr& attribute) {
  const StringRef annotation = attribute.getAnnotation();
  const bool is_ours =
      llvm::is_contained({"dc.name", "dc.group_size", "dc.backends", "dc.vector_width", "dc.serial"}, annotation);
  return is_ours ? "DC_" + annotation.drop_front(3).upper() : "";
}

void read_attributes(FoundKernel& kernel) {
  const FunctionDecl& function = *kernel.function;
  Attributes& attributes = kernel.attributes;
  read(function, "dc.name", kernel.name, &Values::name);
  read(function, "dc.group_size", attributes.group_size, &Values::group_size);
  read(function, "dc.backends", attributes.backends, &Values::backends);
  const AnnotateAttr* width = read(function, "dc.vector_width", attributes.vector_width, &Values::vector_width);
  read(function, "dc.serial", attributes.serial, [](const Values&) { return std::optional{true}; });
  if (attributes.serial && attributes.vector_width > 1) {
    refuse(function.getASTContext(), *width, "runs several items together, which DC_SERIAL forbids");
  }
}

}  // namespace dc::compiler
