#pragma once

#include <functional>
#include <string>

#include "bundle/messages.hpp"
#include "compiler/frontends/frontend.hpp"

namespace dc::compiler {

/// Translates `source` and adds ready code for `options.targets`. Throws `CompileError`.
Translation compile(std::string_view source, const CompileOptions& options, bool for_host, std::string& log);

/// Runs `work`, which appends to the log that it is given and returns the output. A failure ends up in the log.
bundle::Reply capture(const std::function<std::string(std::string& log)>& work);

bundle::Reply answer(const bundle::Request& request);

}  // namespace dc::compiler
