/// Kernels that another compiler has built, for `Runtime::load`.
#pragma once

#include <dotcompute/element.hpp>
#include <dotcompute/signature.hpp>

#include <cstdint>
#include <string>
#include <type_traits>
#include <utility>

namespace dc {
namespace detail {

template <class Declared>
void add_parameter(Signature& signature) {
  using T = std::remove_pointer_t<Declared>;
  static_assert(Element<T>, "foreign_kernel: a parameter is a trivially copyable value, or a pointer to such");
  Parameter& parameter = signature.parameters.emplace_back();
  parameter.name = "arg" + std::to_string(signature.parameters.size() - 1);
  parameter.type = {std::string{to_string(scalar_of<T>())}, scalar_of<T>(), sizeof(T), alignof(T), {}};
  if constexpr (std::is_pointer_v<Declared>) {
    parameter.kind = Parameter::Kind::Buffer;
    parameter.access = std::is_const_v<T> ? Access::Read : Access::ReadWrite;
    parameter.binding = signature.binding_count++;
  }
  const std::uint32_t alignment = std::is_pointer_v<Declared> ? alignof(std::int64_t) : alignof(T);
  parameter.offset = (signature.scalar_size + alignment - 1) / alignment * alignment;
  signature.scalar_size = parameter.offset + parameter.scalar_bytes();
}

}  // namespace detail

/// Declares a kernel by its symbol and its parameters: `foreign_kernel<const float*, float*, int>("scale")`. A pointer
/// takes a buffer, which is only read if it points to const. A launch gives a group, and a grid of whole groups.
template <class... Parameters>
Signature foreign_kernel(std::string symbol) {
  Signature signature;
  signature.name = std::move(symbol);
  signature.needs_whole_groups = signature.needs_group_size = true;
  (detail::add_parameter<Parameters>(signature), ...);
  return signature;
}

}  // namespace dc
