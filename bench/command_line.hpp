#pragma once

#include <string>
#include <vector>

#include "contest.hpp"

namespace bench {

/// An option that only one program has.
struct TextOption {
  std::string name;
  std::string* value;  ///< Holds the default.
  std::string help;    ///< Empty hides it.
};

/// What a contest's program is asked to do.
struct Request {
  Rules rules;
  Sizes sizes = Sizes::Small;
  Suite main{};  ///< What `--filter` has left of the suites.
  Suite extra{};
  std::string chart{};  ///< A path, or empty.
};

/// `usual` has the default rules and sizes. Ends the process after `--help` or a wrong option, and throws if `--filter`
/// names something unknown.
Request read_command_line(int argc, char** argv, const std::string& purpose, Request usual,
                          const std::vector<TextOption>& options = {});

}  // namespace bench
