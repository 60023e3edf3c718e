/// Parsing <dotcompute/kernel.hpp> takes most of a small compile, so a worker that is asked again keeps it precompiled.
#pragma once

#include <dotcompute/compile_options.hpp>

#include <string>
#include <string_view>

namespace dc::compiler {

/// The file that stands for the user's `#include` in a precompiled header, and so in notes about our headers.
inline constexpr std::string_view kPreludeName = "dotcompute-prelude.cpp";

/// A precompiled header that means the same as the start of `source`, or nothing. It lasts until the next call, and its
/// inputs have been added to the current `InputRecord`.
std::string_view find_prelude(std::string_view source, const CompileOptions& options);

}  // namespace dc::compiler
