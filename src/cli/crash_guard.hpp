#pragma once

#include <string>

namespace dc::cli {

/// A CPU kernel runs in this process, and a stray index can bring it down, at once or when the memory that it spoiled
/// is next used. From this call on, that ends the process with a message and status 1.
void blame_crashes_on(const std::string& kernel);

}  // namespace dc::cli
