#include "cli/load_module.hpp"

#include <dotcompute/error.hpp>

#include "cli/errors.hpp"
#include "cli/files.hpp"

namespace dc::cli {

Module load_module(const Runtime& runtime, const CompileOptions& options) {
  const std::string contents = read_file(options.name);
  if (options.name.ends_with(".ptx") || options.name.ends_with(".cubin") || options.name.ends_with(".fatbin")) {
    throw std::runtime_error{
        "cannot use '" + options.name +
        "': code of another compiler does not say what its parameters are; give source or a "
        "bundle, or declare the kernels in a program, with dc::Runtime::load and dc::foreign_kernel"};
  }
  if (!is_bundle(options.name, contents)) return runtime.compile(contents, options);
  CompileOptions plain;
  plain.name = options.name;
  if (options != plain) {
    throw UsageError{"'" + options.name + "' is compiled already; give compile options to 'dotcompute compile'"};
  }
  try {
    return runtime.load(contents);
  } catch (const ArgumentError& error) {
    throw std::runtime_error{"cannot use '" + options.name + "': " + error.what()};
  }
}

}  // namespace dc::cli
