/// Refuses the buffers that an algorithm cannot take.
#pragma once

#include <dotcompute/buffer.hpp>

#include <string_view>

#include "algorithms/work.hpp"

namespace dc::detail {

/// A buffer, and what to call it if it has no name.
struct Role {
  const Region& region;
  std::string_view name;
};

/// The first `count` elements. `need` completes "but ... elements", as in "the values have".
Region first_elements(const Work& work, Role role, std::size_t element_size, Index count, std::string_view need);
void check_length(const Work& work, Role role, std::size_t element_size, Index count, std::string_view need);

bool overlap(const Region& one, const Region& other);
bool is_same(const Region& one, const Region& other);
/// No output may overlap an input or another output.
void check_apart(const Work& work, std::initializer_list<Role> inputs, std::initializer_list<Role> outputs);

}  // namespace dc::detail
