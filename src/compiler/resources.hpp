#pragma once

#include <filesystem>

namespace dc::compiler {

/// The folder `lib/dotcompute` beside the running executable's `bin`. Throws `CompileError` if it is missing.
const std::filesystem::path& resource_directory();

}  // namespace dc::compiler
