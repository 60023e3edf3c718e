#pragma once

#include <dotcompute/runtime.hpp>

namespace dc::cli {

/// From the file `options.name`, which is source or a bundle.
Module load_module(const Runtime& runtime, const CompileOptions& options);

}  // namespace dc::cli
