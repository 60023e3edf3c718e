#include "compiler/generator/generate.hpp"

#include <clang/Basic/IdentifierTable.h>
#include <clang/Basic/LangOptions.h>
#include <llvm/ADT/StringExtras.h>
#include <llvm/Support/xxhash.h>

#include <filesystem>

#include "compiler/compile_error.hpp"

namespace dc::compiler {
using namespace llvm;
namespace {

constexpr StringLiteral kBanner = "// Made by dotcompute-compiler. Edits will be lost.\n";

std::string unique_name(std::string_view identity) { return "bundle_" + utohexstr(xxh3_64bits(identity), true); }

/// A string literal of any bytes. A compiler reads one far quicker than an array of numbers.
std::string literal(std::string_view bytes) {
  std::string text = "\"";
  std::size_t line_start = 0;
  for (const char c : bytes) {
    if (text.size() - line_start > 4000) {
      text += "\"\n    \"";
      line_start = text.size();
    }
    if (isPrint(c) && c != '"' && c != '\\' && c != '?') {
      text += c;
    } else {
      const auto byte = static_cast<unsigned char>(c);
      text += {'\\', hexdigit(byte >> 6U), hexdigit((byte >> 3U) & 7U), hexdigit(byte & 7U)};
    }
  }
  return text + '"';
}

void check_namespace(const std::string& name) {
  if (!all_of(split(name, "::"), is_identifier)) throw CompileError("'" + name + "' cannot name a C++ namespace");
}

void write_bundle_definition(raw_ostream& out, StringRef linkage, StringRef name, std::string_view bytes) {
  out << "#pragma GCC diagnostic push\n#pragma GCC diagnostic ignored \"-Woverlength-strings\"\n"
      << linkage << " const detail::EmbeddedBundle " << name << "{\n    " << literal(bytes) << ",\n    " << bytes.size()
      << "};\n#pragma GCC diagnostic pop\n";
}

/// Each library gets its own, which is made before the constructors of its other globals run.
void write_registration(raw_ostream& out, StringRef linkage, StringRef name, const std::string& handle_namespace) {
  out << "[[gnu::init_priority(101)]] " << linkage << " detail::Registration " << name << "_registration{" << name
      << ", " << literal(handle_namespace) << "};\n";
}

void write_layout_checks(raw_ostream& out, const HostType& type, const std::string& alias) {
  const auto message = [&](const std::string& what) {
    return literal(type.name + " has another layout here than in the kernels, where " + what +
                   "; give both the same headers, defines and packing");
  };
  const std::string size = std::to_string(type.size);
  const std::string alignment = std::to_string(type.alignment);
  out << "using " << alias << " = " << type.name << ";\n"
      << "static_assert(sizeof(" << alias << ") == " << size << " && alignof(" << alias << ") == " << alignment
      << ",\n              " << message("its size is " + size + " and its alignment " + alignment) << ");\n";
  for (const HostMember& member : type.members) {
    const std::string member_type = "decltype(std::declval<" + alias + "&>()." + member.path + ")";
    out << "static_assert(offsetof(" << alias << ", " << member.path << ") == " << member.offset << " && sizeof("
        << member_type << ") == " << member.size;
    if (!member.type.empty()) {
      out << " &&\n              std::is_same_v<std::remove_cv_t<std::remove_all_extents_t<" << member_type << ">>, "
          << member.type << ">";
    }
    out << ",\n              "
        << message(member.path + " takes " + std::to_string(member.size) + " bytes" +
                   (member.type.empty() ? "" : " of " + member.type) + " at offset " + std::to_string(member.offset))
        << ");\n";
  }
}

void write_handle(raw_ostream& out, StringRef handle, const Signature& signature, ArrayRef<std::string> types,
                  StringRef bundle, std::size_t index) {
  auto [scope, name] = handle.rsplit("::");
  if (name.empty()) std::swap(scope, name);
  out << '\n';
  if (!scope.empty()) out << "namespace " << scope << " {\n";
  // Two libraries may each have a kernel of this name, and the linker must not take them for one.
  out << "inline namespace " << bundle << " {\n/// " << name << '(';
  interleaveComma(ArrayRef<Parameter>{signature.parameters}.take_front(types.size()), out,
                  [&](const Parameter& parameter) { out << parameter.name; });
  const std::string members = "{&::dc::generated::" + bundle.str() + ", " + std::to_string(index) + "}";
  out << ")\ninline constexpr ::dc::" << (signature.ring ? "RingHandle<" : "Handle<") << join(types, ", ") << "> "
      << name << (signature.ring ? "{" + members + "}" : members) << ";\n}\n";
  if (!scope.empty()) out << "}\n";
}

std::string escape_for_make(const std::string& path) {
  std::string escaped;
  for (const char c : std::filesystem::absolute(path).string()) {
    if (c == ' ' || c == '#') escaped += '\\';
    if (c == '$') escaped += '$';
    escaped += c;
  }
  return escaped;
}

}  // namespace

bool is_identifier(std::string_view name) {
  clang::LangOptions language;
  language.CPlusPlus = language.CPlusPlus11 = language.CPlusPlus20 = language.Bool = language.CXXOperatorNames = 1;
  language.WChar = language.Char8 = language.Coroutines = 1;
  return !name.empty() && !isDigit(name.front()) && all_of(name, [](char c) { return isAlnum(c) || c == '_'; }) &&
         clang::IdentifierTable{language}.get(name).getTokenID() == clang::tok::identifier;
}

std::string generate_header(const Translation& translation, const std::string& handle_namespace,
                            std::string_view identity, std::string_view bundle_bytes) {
  check_namespace(handle_namespace);
  const HostInterface& interface = translation.interface;
  const std::string name = unique_name(identity);
  std::string text;
  raw_string_ostream out{text};
  out << kBanner << "#pragma once\n\n#include <dotcompute/handle.hpp>\n\n"
      << "#include <cstddef>\n#include <type_traits>\n#include <utility>\n\n";
  for (const StringRef include : interface.includes) {
    if (include.drop_front().drop_back().find_first_of("\"\n") != StringRef::npos) {
      throw CompileError("the path " + include.str() + " cannot stand in an #include; rename its file or folder");
    }
    out << "#include " << include << '\n';
  }

  out << "\nnamespace dc::generated {\n";
  if (bundle_bytes.empty()) {
    out << "extern const detail::EmbeddedBundle " << name << ";\n";
  } else {
    write_bundle_definition(out, "inline", name, bundle_bytes);
    write_registration(out, "[[gnu::visibility(\"hidden\")]] inline", name, handle_namespace);
  }
  out << "#pragma GCC diagnostic push\n#pragma GCC diagnostic ignored \"-Winvalid-offsetof\"\n";
  for (const auto [index, type] : enumerate(interface.types)) {
    write_layout_checks(out, type, name + "_type" + std::to_string(index));
  }
  out << "#pragma GCC diagnostic pop\n}  // namespace dc::generated\n\nnamespace " << handle_namespace << " {\n";
  for (const auto [index, kernel] : enumerate(translation.bundle.kernels)) {
    write_handle(out, interface.handles[index], kernel.signature, interface.parameters[index], name, index);
  }
  out << "\n}  // namespace " << handle_namespace << '\n';
  return text;
}

std::string generate_source(const std::string& handle_namespace, std::string_view identity,
                            std::string_view bundle_bytes, const std::string& anchor) {
  if (!anchor.empty() && !is_identifier(anchor)) throw CompileError("'" + anchor + "' cannot name a symbol");
  std::string text;
  raw_string_ostream out{text};
  const std::string name = unique_name(identity);
  out << kBanner << "#include <dotcompute/handle.hpp>\n\nnamespace dc::generated {\n"
      << "[[gnu::visibility(\"default\")]] extern const detail::EmbeddedBundle " << name << ";\n";
  write_bundle_definition(out, "constinit", name, bundle_bytes);
  write_registration(out, "static", name, handle_namespace);
  out << "}  // namespace dc::generated\n";
  if (!anchor.empty()) out << "\nextern \"C\" const char " << anchor << " = 0;\n";
  return text;
}

std::string generate_depfile(const std::string& output, const std::vector<std::string>& files) {
  std::string rule = escape_for_make(output) + ":";
  for (const std::string& file : files) rule += " \\\n  " + escape_for_make(file);
  return rule + '\n';
}

}  // namespace dc::compiler
