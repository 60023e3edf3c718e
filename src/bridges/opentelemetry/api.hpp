#pragma once

#include <opentelemetry/nostd/shared_ptr.h>
#include <opentelemetry/nostd/string_view.h>

#include <string_view>

namespace dc::detail::otel {

namespace api = ::opentelemetry;

template <class Object>
using Shared = api::nostd::shared_ptr<Object>;

inline constexpr const char* kScopeName = "dotcompute";

inline api::nostd::string_view view_of(std::string_view text) { return {text.data(), text.size()}; }

}  // namespace dc::detail::otel
