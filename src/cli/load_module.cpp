#include "cli/load_module.hpp"

#include <dotcompute/error.hpp>

#include "cli/errors.hpp"
#include "cli/files.hpp"

namespace dc::cli {

Module load_module(const Runtime& runtime, const CompileOptions& options) {
  const std::string contents = read_file(options.name);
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
