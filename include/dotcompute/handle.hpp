/// What a header made by `dotcompute_add_kernels` is built from.
#pragma once

#include <dotcompute/kernel/span.hpp>

#include <cstddef>
#include <cstdint>

namespace dc {
namespace detail {

/// A bundle in a program's constant data.
struct EmbeddedBundle {
  const char* bytes;
  std::size_t size;
};

}  // namespace detail

/// A kernel that was compiled with the program. `Parameters` are the kernel's own, without the `dc::Context` and
/// without references, so that a wrong argument to `launch` is a compile error.
template <class... Parameters>
struct Handle {
  const detail::EmbeddedBundle* bundle;
  std::uint32_t index;  ///< Among the bundle's kernels.
};

}  // namespace dc
