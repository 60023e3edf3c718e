/// What passes between the runtime and `dotcompute-compiler serve`: a request on the worker's standard input, then a
/// reply on its standard output, until the input ends.
#pragma once

#include <dotcompute/compile_options.hpp>

#include <cstdint>
#include <string>
#include <string_view>

#include "bundle/format_error.hpp"
#include "bundle/inputs.hpp"

namespace dc::bundle {

struct Request {
  enum class Action : std::uint8_t {
    Validate,  ///< Source to nothing but the log.
    Bundle,    ///< Source to a bundle, with ready code for `options.targets`.
    Header,    ///< The same, embedded in a self-contained C++ header of typed handles.
    Ir,        ///< Source to kernel IR as text.
    Assembly,  ///< Source to the assembly or PTX of the one target in `options.targets`.
    Lower,     ///< A bundle to a bundle that holds only an image of `kernel` for the one target in `options.targets`.
    Analyze,   ///< A bundle to the `Effects` of its `kernel`. See fusion.hpp, as for the next.
    Fuse,      ///< A `Fusion` to a bundle of the fused kernel.
    Plan,      ///< As `Lower`, but to a `VariantPlan` for the assumptions of `variant`.
    Explain,   ///< Source to text that says how the one CPU target in `options.targets` runs each line.
  };

  Action action = Action::Bundle;
  std::string input;  ///< Source text, a bundle or a `Fusion`.
  /// Beyond the names of `CompileOptions::targets`, "default" stands for the targets that a generated bundle holds.
  CompileOptions options;
  std::string working_directory;  ///< Relative paths start here.
  std::string kernel;
  std::string handle_namespace = "kernels";
  bool checked = false;   ///< Makes `Lower` build for checked mode.
  std::string variant{};  ///< Unless it is empty, `Lower` builds this `Variant`.

  bool operator==(const Request&) const = default;
};

struct Reply {
  bool succeeded = false;
  std::string log;  ///< Errors, warnings and remarks in Clang's format.
  std::string output;
  Inputs inputs{};

  bool operator==(const Reply&) const = default;
};

/// If this variable is set, it names a descriptor of the worker. The worker's parent holds a record lock on that file,
/// which no child inherits, and the worker ends as soon as it can take the lock itself.
inline constexpr const char* kLifelineVariable = "DOTCOMPUTE_LIFELINE";

/// Every message starts with a header of this size, from which `message_size` tells the size of the whole.
inline constexpr std::size_t kMessageHeaderSize = 32;

std::string write_message(const Request& request);
std::string write_message(const Reply& reply);

/// These throw `FormatError`.
std::uint64_t message_size(std::string_view header);
Request read_request(std::string_view bytes);
Reply read_reply(std::string_view bytes);

}  // namespace dc::bundle
