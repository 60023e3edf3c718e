/// NVIDIA's maths library, which comes with the CUDA toolkit as LLVM bitcode.
#pragma once

#include <filesystem>
#include <optional>

namespace llvm {
class Function;
class Module;
}  // namespace llvm

namespace dc::compiler {

/// `DOTCOMPUTE_LIBDEVICE` if that is set; else under `CUDA_HOME`, `CUDA_PATH`, the `nvcc` on `PATH`, or a usual place.
std::optional<std::filesystem::path> find_libdevice();

bool calls_math(llvm::Function& kernel);

/// Needs: libdevice can be found, if a function `calls_math`. Ensures: none does.
/// Returns what `bundle::Image::maths` should say.
std::string link_libdevice(llvm::Module& module, bool fast_math);

}  // namespace dc::compiler
