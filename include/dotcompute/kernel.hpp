/// What a kernel file includes. It compiles on the host too, and includes no standard header, which keeps a compile
/// ten times quicker than one that pulls in <cmath> and <algorithm>.
#pragma once

#include <dotcompute/kernel/atomic.hpp>
#include <dotcompute/kernel/bits.hpp>
#include <dotcompute/kernel/context.hpp>
#include <dotcompute/kernel/group.hpp>
#include <dotcompute/kernel/math.hpp>
#include <dotcompute/kernel/narrow_float.hpp>
#include <dotcompute/kernel/print.hpp>
#include <dotcompute/kernel/random.hpp>
#include <dotcompute/kernel/span.hpp>
#include <dotcompute/kernel/subgroup.hpp>
#include <dotcompute/kernel/vector.hpp>

// __DOTCOMPUTE__ is defined while dotcompute-compiler reads a file, and never by the host's compiler.
#ifdef __DOTCOMPUTE__
#include <dotcompute/kernel/entry.hpp>

/// Marks a function, or a function template, as a kernel.
#define DC_KERNEL __attribute__((annotate("dc.kernel")))

/// Compiles one instance of a kernel template under a name: `DC_INSTANTIATE(add_f32, add<float>);`
#define DC_INSTANTIATE(name, ...) \
  __attribute__((annotate("dc.instance", #name), unused)) constexpr auto dc_instance_##name = &__VA_ARGS__
#else
// To a host compiler a kernel is an ordinary function, which a test or a debugger can call.
#define DC_KERNEL inline
#define DC_INSTANTIATE(name, ...) [[maybe_unused]] constexpr auto name = &__VA_ARGS__  // NOLINT(*-macro-parentheses)
#endif
