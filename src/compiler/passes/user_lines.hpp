/// Which line of the user's is to blame for an instruction that may have been inlined from a library.
#pragma once

#include <string>

#include "compiler/passes/diagnostics.hpp"

namespace llvm {
class Module;
}  // namespace llvm

namespace dc::compiler {

/// The innermost frame of `where` that is the user's, else the outermost.
const llvm::DILocation* users_frame(const llvm::DILocation* where, Diagnostics& diagnostics);

/// Ensures: the module says which of its files are the user's, which only the front end knows.
void record_user_files(llvm::Module& module, Diagnostics& diagnostics);

/// Needs: `record_user_files`. "file:line:column" of the user's frame of `where`; empty if there is none.
std::string user_location(const llvm::Module& module, const llvm::DILocation* where);

}  // namespace dc::compiler
