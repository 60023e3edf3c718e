/// What marks a kernel, and what may follow the mark: `DC_KERNEL DC_GROUP_SIZE(16, 16) void tiled(...)`.
#pragma once

// __DOTCOMPUTE__ is defined while dotcompute-compiler reads a file, and never by the host's compiler.
#ifdef __DOTCOMPUTE__

/// Marks a function, or a function template, as a kernel.
#define DC_KERNEL __attribute__((annotate("dc.kernel")))

/// Compiles one instance of a kernel template under a name: `DC_INSTANTIATE(add_f32, add<float>);`
#define DC_INSTANTIATE(name, ...) \
  __attribute__((annotate("dc.instance", #name), unused)) constexpr auto dc_instance_##name = &__VA_ARGS__

/// The kernel's whole name in lookups, messages and the command line. Its generated handle keeps the C++ name.
#define DC_NAME(...) __attribute__((annotate("dc.name" __VA_OPT__(, ) __VA_ARGS__)))

/// The group of every launch, as one to three constants.
#define DC_GROUP_SIZE(...) __attribute__((annotate("dc.group_size" __VA_OPT__(, ) __VA_ARGS__)))

/// The only back ends that may run the kernel: `DC_BACKENDS(cpu, cuda)`. Macros in the list are not expanded.
#define DC_BACKENDS(...) __attribute__((annotate("dc.backends", #__VA_ARGS__)))

/// How many work-items a CPU thread runs together: a power of two from 1 to 64.
#define DC_VECTOR_WIDTH(...) __attribute__((annotate("dc.vector_width" __VA_OPT__(, ) __VA_ARGS__)))

/// Runs the work-items one after another.
#define DC_SERIAL __attribute__((annotate("dc.serial")))

#else
// To a host compiler a kernel is an ordinary function, which a test or a debugger can call.
#define DC_KERNEL inline
#define DC_INSTANTIATE(name, ...) [[maybe_unused]] constexpr auto name = &__VA_ARGS__  // NOLINT(*-macro-parentheses)
#define DC_NAME(...)
#define DC_GROUP_SIZE(...)
#define DC_BACKENDS(...)
#define DC_VECTOR_WIDTH(...)
#define DC_SERIAL
#endif
