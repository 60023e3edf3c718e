#pragma once

#include <string_view>

namespace dc::detail::telemetry {

/// A trace is these two around at least one event, with ",\n" between events. So traces can be joined unparsed.
inline constexpr std::string_view kTraceStart = "{\"displayTimeUnit\":\"ns\",\"traceEvents\":[\n";
inline constexpr std::string_view kTraceEnd = "\n]}\n";

}  // namespace dc::detail::telemetry
