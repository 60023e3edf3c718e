/// The forms of code that the driver takes: PTX text, and the binary cubin and fatbin.
#pragma once

#include <string_view>

namespace dc::cuda {

bool is_binary(std::string_view code);

/// Throws DC_BAD_CODE for a binary whose headers point beyond its end. The driver is not told the size, and would read
/// on.
void require_whole(std::string_view code);

}  // namespace dc::cuda
