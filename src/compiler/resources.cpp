#include "compiler/resources.hpp"

#include <llvm/Support/FileSystem.h>

#include "compiler/compile_error.hpp"

namespace dc::compiler {

const std::filesystem::path& resource_directory() {
  static const std::filesystem::path directory = [] {
    const std::filesystem::path executable =
        llvm::sys::fs::getMainExecutable("dotcompute-compiler", reinterpret_cast<void*>(&resource_directory));
    return executable.parent_path().parent_path() / "lib" / "dotcompute";
  }();
  if (!std::filesystem::exists(directory / "include" / "dotcompute" / "kernel.hpp")) {
    throw CompileError("the compiler's headers are missing from '" + (directory / "include").string() +
                       "'; keep bin/ and lib/ together");
  }
  return directory;
}

}  // namespace dc::compiler
