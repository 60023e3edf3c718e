#pragma once

#include <string>

namespace dc::detail {

/// The absolute folder of the library or program that this code is linked into: an installation's lib/ or bin/.
const std::string& own_folder();

}  // namespace dc::detail
