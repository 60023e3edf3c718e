#pragma once

namespace dc::compiler {

/// Answers requests from standard input until it ends. Returns the exit status.
int serve();

}  // namespace dc::compiler
