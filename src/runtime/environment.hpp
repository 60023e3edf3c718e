#pragma once

#include <dotcompute/options.hpp>

namespace dc::detail {

/// `options` as the DOTCOMPUTE_* variables override them. Throws `ArgumentError` for a value that makes no sense.
Options with_environment(Options options);

}  // namespace dc::detail
