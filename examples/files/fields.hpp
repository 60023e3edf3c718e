/// Lines of a table, as people and their programs write them.
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

/// Without a byte order mark. Of UTF-16, any character that is not ASCII may become a question mark.
std::string as_bytes(std::string text);

/// Nothing of a line that starts with %; else up to a # outside quotes that is no spreadsheet's error.
std::string_view without_comment(std::string_view line);

/// A comma, a semicolon, or a space for any run of blanks: whichever follows the first field.
char separator_of(std::string_view line);

/// Without their quotes and the blanks around them, and without empty ones at the end.
void split(std::string_view line, char separator, std::vector<std::string_view>& fields);

std::optional<double> to_number(std::string_view text);
/// Also "7.0" and "7.000e+00", as pandas and NumPy write it; but not "7.000", which may be thousands, nor "1.2E+11".
std::optional<std::int64_t> to_id(std::string_view text);
