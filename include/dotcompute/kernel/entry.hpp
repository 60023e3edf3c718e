/// The wrapper that the compiler instantiates around each kernel. It fetches every argument through a placeholder
/// call, so that the host's calling convention inlines away. Nothing here is for users.
#pragma once

#include <dotcompute/kernel/context.hpp>
#include <dotcompute/kernel/span.hpp>
#include <dotcompute/kernel/subgroup.hpp>
#include <dotcompute/kernel/view.hpp>

#ifdef __DOTCOMPUTE__
#pragma clang system_header

namespace dc::detail {

// `parameter` counts the kernel's own parameters, the context included.
void* binding(int parameter) noexcept __asm__("dc.entry.binding");
const void* scalars(int parameter) noexcept __asm__("dc.entry.scalars");

Index global_id(int axis) noexcept __asm__("dc.global_id");
Index local_id(int axis) noexcept __asm__("dc.local_id");
Index group_id(int axis) noexcept __asm__("dc.group_id");
Index group_size(int axis) noexcept __asm__("dc.group_size");
Index group_count(int axis) noexcept __asm__("dc.group_count");
Index grid_size(int axis) noexcept __asm__("dc.grid_size");
Index local_index() noexcept __asm__("dc.local_index");
char* launch_shared() noexcept __asm__("dc.launch_shared");

template <class Item, int Parameter>
struct Fetch {
  static Item get() {
    struct alignas(Item) Bytes {
      unsigned char bytes[sizeof(Item)];
    };
    Bytes copy = *static_cast<const Bytes*>(scalars(Parameter));
    return static_cast<Item&&>(*reinterpret_cast<Item*>(&copy));
  }
};

template <class Item, int Parameter>
struct Fetch<Span<Item>, Parameter> {
  static Span<Item> get() {
    const Index size = *static_cast<const Index*>(scalars(Parameter));
    return {static_cast<Item*>(binding(Parameter)), size};
  }
};

template <class Item, int Parameter>
struct Fetch<Out<Item>, Parameter> {
  static Out<Item> get() {
    const Span<Item> span = Fetch<Span<Item>, Parameter>::get();
    return {span.data(), span.size()};
  }
};

template <class Item, int Parameter>
struct Fetch<Span2D<Item>, Parameter> {
  static Span2D<Item> get() {
    const auto* shape = static_cast<const Index*>(scalars(Parameter));
    return {static_cast<Item*>(binding(Parameter)), shape[1], shape[0], shape[2]};
  }
};

template <class Item, int Parameter>
struct Fetch<Span3D<Item>, Parameter> {
  static Span3D<Item> get() {
    const auto* shape = static_cast<const Index*>(scalars(Parameter));
    return {static_cast<Item*>(binding(Parameter)), shape[2], shape[1], shape[0], shape[4], shape[3]};
  }
};

template <class Item, int Parameter>
struct Fetch<Shared<Item>, Parameter> {
  static Shared<Item> get() {
    const auto* place = static_cast<const Index*>(scalars(Parameter));
    return {reinterpret_cast<Item*>(launch_shared() + place[1]), place[0]};
  }
};

template <int Parameter>
struct Fetch<Context, Parameter> {
  template <Index (*Query)(int) noexcept>
  static Index3 axes() {
    return {Query(0), Query(1), Query(2)};
  }
  static Context get() {
    const Index index = local_index();
    return {axes<global_id>(),
            axes<local_id>(),
            axes<group_id>(),
            axes<group_size>(),
            axes<group_count>(),
            axes<grid_size>(),
            index,
            index >> 5,
            lane()};
  }
};

template <class Whole, Whole... Parameters>
struct Call {
  template <auto Kernel, class... Types>
  static void with(void (*)(Types...)) {
    Kernel(Fetch<__remove_cvref(Types), Parameters>::get()...);
  }
};

template <auto Kernel, int Arity>
__attribute__((used)) void entry() {
  __make_integer_seq<Call, int, Arity>::template with<Kernel>(static_cast<decltype(Kernel)>(nullptr));
}

}  // namespace dc::detail
#endif
