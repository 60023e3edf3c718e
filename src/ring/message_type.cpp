#include "ring/message_type.hpp"

#include "runtime/text.hpp"

namespace dc::detail::ring {
namespace {

/// "Box" for "shapes::Box<std::pair<int, int>>".
std::string plain_name(const std::string& name) {
  std::string plain;
  int depth = 0;
  for (const char c : name) {
    depth += c == '<' ? 1 : 0;
    if (depth == 0) plain = c == ':' ? "" : plain + c;
    depth -= c == '>' ? 1 : 0;
  }
  return plain;
}

}  // namespace

Type type_of(const MessageType& hosts) {
  std::string_view name = hosts.spelling.substr(hosts.spelling.find("T = ") + 4);
  name.remove_suffix(1);
  return {std::string{name}, hosts.element.scalar, hosts.element.size, 1, {}};
}

bool is_same_type(const Type& a, const Type& b, bool has_hosts) {
  if (a.size != b.size || a.scalar != b.scalar) return false;
  if (a.scalar != Scalar::None) return true;
  return has_hosts ? plain_name(a.name) == plain_name(b.name) : a == b;
}

std::string describe_type(const Type& type) { return text(type.name, " (", counted(type.size, "byte"), ")"); }

}  // namespace dc::detail::ring
