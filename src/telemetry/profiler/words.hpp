/// Quantities and names for a terminal.
#pragma once

#include <dotcompute/event.hpp>

#include <string>
#include <string_view>

namespace dc::detail::telemetry {

/// Three digits and a unit: "12.3 us", "4 MiB", "1.5 GB/s".
std::string in_words(Milliseconds time);
std::string bytes_in_words(std::uint64_t bytes);
std::string rate_in_words(double per_second, std::string_view unit);

/// With an escape for each character that would move the cursor, command the terminal or reorder the line.
std::string printable(std::string_view text);

}  // namespace dc::detail::telemetry
