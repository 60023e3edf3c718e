/// Tells an `InputRecord` what Clang looks at.
#pragma once

#include <llvm/Support/VirtualFileSystem.h>

#include <memory>
#include <string>

#include "compiler/input_record.hpp"

namespace clang {
class PPCallbacks;
}  // namespace clang

namespace dc::compiler {

/// The real file system, noting each file that is read or missed. What lies at `main_file` plays no part, since the
/// request brings its text.
llvm::IntrusiveRefCntPtr<llvm::vfs::FileSystem> record_includes(InputRecord& record, std::string main_file);

/// The real file system, noting the folders in which Clang's driver looks for the newest standard library.
llvm::IntrusiveRefCntPtr<llvm::vfs::FileSystem> record_library_search(InputRecord& record);

/// Notes `__TIME__`, `__DATE__` and `__TIMESTAMP__`.
std::unique_ptr<clang::PPCallbacks> record_time_macros(InputRecord& record);

}  // namespace dc::compiler
