#pragma once

#include <string>
#include <vector>

namespace dc::cli {

struct ChildSettings {
  std::string variable;  ///< "NAME=value", in place of any of that name.
  bool output_to_errors = false;
};

/// Runs a program from `PATH` with no shell between, and returns its status as `waitpid` gives it. A signal that asks
/// this process to end is left to the program. Throws `std::system_error` if it cannot be started.
int run_child(std::vector<std::string> words, const ChildSettings& settings);

}  // namespace dc::cli
