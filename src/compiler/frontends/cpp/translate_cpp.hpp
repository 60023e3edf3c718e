#pragma once

#include "compiler/frontends/frontend.hpp"

namespace dc::compiler {

/// `translate`, for C++.
Translation translate_cpp(std::string_view source, const CompileOptions& options, bool for_host, std::string& log);

}  // namespace dc::compiler
