#pragma once

#include <string>

#include "results.hpp"

namespace bench {

/// Writes an SVG bar chart of the generic and tuned speed-ups over `peer`, for the kernels that it ran. Throws if there
/// are none, or if the file cannot be written.
void write_chart(const std::string& path, const Results& results, const std::string& peer, const std::string& device);

}  // namespace bench
