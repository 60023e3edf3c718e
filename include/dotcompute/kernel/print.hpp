/// `printf` for kernels, without <cstdio>.
#pragma once

#include <dotcompute/kernel/narrow_float.hpp>

namespace dc {
namespace detail {

#ifdef __DOTCOMPUTE__
int print(const char* format, ...) noexcept __asm__("dc.printf");
/// Its argument. Tells the compiler, to which all pointers look alike, that this one is no string.
const void* address(const volatile void* pointer) noexcept __asm__("dc.printf.address");
#else
inline const void* address(const volatile void* pointer) { return const_cast<const void*>(pointer); }
#endif

template <class Item>
auto printable(Item value) {
  if constexpr (__is_same(Item, half) || __is_same(Item, bfloat16)) {
    return static_cast<float>(value);
  } else if constexpr (__is_enum(Item)) {
    return static_cast<__underlying_type(Item)>(value);
  } else {
    static_assert(!__is_class(Item) && !__is_union(Item),
                  "printf takes numbers, strings and pointers; pass each member");
    return value;
  }
}

template <class Item>
auto printable(Item* pointer) {
  if constexpr (__is_same(const Item, const char)) {
    return pointer;
  } else {
    return address(pointer);
  }
}

}  // namespace detail

/// As `std::printf`, and also takes `half`, `bfloat16` and enumerations. In a kernel the format must be a literal, and
/// the text appears on the host by the time that a wait covers the launch.
template <class... Items>
void printf(const char* format, Items... items) {
#ifdef __DOTCOMPUTE__
  detail::print(format, detail::printable(items)...);
#else
#pragma GCC diagnostic push
#pragma GCC diagnostic ignored "-Wformat-nonliteral"
#pragma GCC diagnostic ignored "-Wformat-security"
  __builtin_printf(format, detail::printable(items)...);
#pragma GCC diagnostic pop
#endif
}

}  // namespace dc
