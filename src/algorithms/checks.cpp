#include "algorithms/checks.hpp"

#include "runtime/library_support.hpp"

namespace dc::detail {
namespace {

[[noreturn]] void refuse_length(const Work& work, Role role, std::size_t element_size, Index count,
                                std::string_view need) {
  throw ArgumentError{text(work.purpose(), ": ", label(role.region, role.name), " holds ",
                           counted(role.region.size / element_size, "element"), " but ", need, " ", count)};
}

}  // namespace

Region first_elements(const Work& work, Role role, std::size_t element_size, Index count, std::string_view need) {
  if (static_cast<Index>(role.region.size / element_size) < count) refuse_length(work, role, element_size, count, need);
  return role.region.slice(0, count, element_size);
}

void check_length(const Work& work, Role role, std::size_t element_size, Index count, std::string_view need) {
  if (static_cast<Index>(role.region.size / element_size) != count)
    refuse_length(work, role, element_size, count, need);
}

bool overlap(const Region& one, const Region& other) {
  return one.storage == other.storage &&
         std::max(one.offset, other.offset) < std::min(one.offset + one.size, other.offset + other.size);
}

bool is_same(const Region& one, const Region& other) {
  return one.storage == other.storage && one.offset == other.offset && one.size == other.size;
}

void check_apart(const Work& work, std::initializer_list<Role> inputs, std::initializer_list<Role> outputs) {
  for (const Role& output : outputs) {
    for (const std::initializer_list<Role>& others : {inputs, outputs}) {
      for (const Role& other : others) {
        if (&other == &output || !overlap(other.region, output.region)) continue;
        throw ArgumentError{text(work.purpose(), ": ", output.name, " and ", other.name, " overlap in ",
                                 label(output.region, "one buffer"), "; use another buffer")};
      }
    }
  }
}

}  // namespace dc::detail
