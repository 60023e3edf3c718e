/// The formats of `printf`, which the compiler checks and the runtime applies.
#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "bundle/format_error.hpp"

namespace dc::bundle {

/// The most that a width or a precision can be, and the most bytes that are printed of a string. C promises no more.
inline constexpr int kLongestField = 4095;

/// Plain text, and the conversion that follows it.
struct FormatPiece {
  enum class Takes : char { Nothing, Integer, Real, String, Pointer };
  static constexpr int kAbsent = -1;
  static constexpr int kFromArgument = -2;

  std::string text;
  Takes takes = Takes::Nothing;
  std::string spelled;  ///< "%-8.*ld"
  std::string flags;
  int width = kAbsent;
  int precision = kAbsent;
  int bits = 32;  ///< Of an integer.
};

/// Throws `FormatError`, with a message for the kernel's author, for what a kernel cannot print.
std::vector<FormatPiece> parse_format(std::string_view format);

}  // namespace dc::bundle
