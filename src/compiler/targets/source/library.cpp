#include "compiler/targets/source/library.hpp"

#include <llvm/ADT/StringExtras.h>

namespace dc::compiler::source {
using namespace llvm;
namespace {

const std::string* find_text(const StringMap<std::string>& table, StringRef name, Scalar type) {
  auto found = table.find((name + ":" + type_name(type)).str());
  if (found == table.end()) found = table.find(name);
  return found != table.end() ? &found->second : nullptr;
}

Scalar type_named(StringRef name) {
  auto type = Scalar::Float64;
  while (type != Scalar::None && type_name(type) != name) type = static_cast<Scalar>(static_cast<int>(type) - 1);
  return type;
}

}  // namespace

std::string Library::spell(StringRef name, Scalar type, ArrayRef<Expression> operands, StringRef space) {
  if (const std::string* phrase = find_text(language_.phrases, name, type))
    return expand(*phrase, type, "", operands, space);
  const std::string* definition = find_text(language_.definitions, name, type);
  SmallVector<StringRef> arguments;
  if (definition != nullptr && StringRef{*definition}.contains(kGroupParameter)) arguments.push_back("dc_own_group");
  for (const Expression& operand : operands) arguments.push_back(operand.text);
  return (definition != nullptr ? use(name, type) : name.str()) + "(" + join(arguments, ", ") + ")";
}

std::string Library::use(StringRef name, Scalar type) {
  std::string identifier = ("dc_" + name + (type != Scalar::None ? "_" + type_name(type) : "")).str();
  if (!defined_.insert(identifier).second) return identifier;
  const std::string text =
      StringRef{expand(*find_text(language_.definitions, name, type), type, identifier, {}, {})}.trim().str();
  definitions_ += type == Scalar::Float64 ? "#ifdef cl_khr_fp64\n" + text + "\n#endif\n\n" : text + "\n\n";
  return identifier;
}

std::string Library::expand(StringRef text, Scalar type, StringRef own_name, ArrayRef<Expression> operands,
                            StringRef space) {
  std::string result;
  for (std::size_t mark = 0; (mark = text.find('$')) != StringRef::npos;) {
    result += text.take_front(mark);
    const char kind = text[mark + 1];
    text = text.drop_front(mark + 2);
    if (kind == '(') {
      const auto [inside, after] = text.split(')');
      const auto [name, other_type] = inside.split(':');
      const Scalar wanted = other_type.empty() ? type : type_named(other_type);
      const std::string* phrase = find_text(language_.phrases, name, wanted);
      result += phrase != nullptr ? expand(*phrase, wanted, "", {}, {}) : use(name, wanted);
      text = after;
    } else if (isDigit(kind)) {
      const bool is_cast = result.ends_with(')');
      result += operands[kind - '0'].within(is_cast ? Precedence::Unary : Precedence::Choice);
    } else {
      result += kind == 'T' ? type_name(type) : kind == 'N' ? own_name.str() : space.str();
    }
  }
  return result + text.str();
}

void add_common_definitions(Language& language) {
  language.phrases["shared"] = language.spaces[static_cast<int>(Space::Shared)];
  // Kernel IR may access any memory as any type.
  language.definitions["any"] = "typedef $T __attribute__((may_alias)) $N;";
  language.definitions["opaque"] = R"(
// A compiler that worked a function out for itself could get other bits than the device.
static $T $N($T value) {
  volatile $T kept = value;
  return kept;
})";
  language.definitions["piece"] = R"(
// The part of the grid that one dispatch runs.
typedef struct {
  long first_item[3];
  uint items[3];
  uint full_group;
  long first_group[3];
  long grid_size[3];
  long group_count[3];
  ulong fault;
  ulong tag;
} $N;)";
}

}  // namespace dc::compiler::source
