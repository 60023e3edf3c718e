#pragma once

#include <stdexcept>

namespace dc::cli {

/// The command line is wrong, whatever the files hold: exit status 2. Any other exception gives 1.
class UsageError : public std::runtime_error {
 public:
  using std::runtime_error::runtime_error;
};

}  // namespace dc::cli
