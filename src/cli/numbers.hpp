/// Between text and the bytes of a kernel's values. Nothing here depends on the locale.
#pragma once

#include <dotcompute/signature.hpp>

#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

namespace dc::cli {

/// The parts between commas, without the spaces around them.
std::vector<std::string_view> split_at_commas(std::string_view text);

/// A whole number from 0 up. Throws `UsageError`.
std::int64_t parse_count(std::string_view text);

/// The bytes of as many values of `type` as the numbers in `text` make; a struct takes one number for each scalar in
/// it. Throws `UsageError`, also for a number that its type cannot hold.
std::string parse_values(const Type& type, std::string_view text);

/// The shortest text that reads back as the same value; a struct is "{x=1, y=2}".
std::string format_value(const Type& type, const char* bytes);

}  // namespace dc::cli
