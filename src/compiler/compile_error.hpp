#pragma once

#include <stdexcept>

namespace dc::compiler {

/// Ends a request. The message is one sentence without the "error: " in front, or empty when the log says it all.
class CompileError : public std::runtime_error {
 public:
  using std::runtime_error::runtime_error;
};

}  // namespace dc::compiler
