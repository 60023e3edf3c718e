#pragma once

namespace dc::compiler {

/// Answers requests from standard input until it ends, or the parent does. Returns the exit status.
int serve();

}  // namespace dc::compiler
