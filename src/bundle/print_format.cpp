#include "bundle/print_format.hpp"

#include <algorithm>
#include <utility>

namespace dc::bundle {
namespace {

using Takes = FormatPiece::Takes;

/// Removes from `rest` the leading characters that are among `set`, and returns them.
std::string_view take_all(std::string_view& rest, std::string_view set) {
  const std::string_view taken = rest.substr(0, rest.find_first_not_of(set));
  rest.remove_prefix(taken.size());
  return taken;
}

bool take(std::string_view& rest, char wanted) {
  if (!rest.starts_with(wanted)) return false;
  rest.remove_prefix(1);
  return true;
}

int take_number(std::string_view& rest, int if_none) {
  if (take(rest, '*')) return FormatPiece::kFromArgument;
  const std::string_view digits = take_all(rest, "0123456789");
  int number = 0;
  for (const char digit : digits) number = std::min(number * 10 + (digit - '0'), kLongestField + 1);
  return digits.empty() ? if_none : number;
}

/// 0 if `length` is not one of C's.
int integer_bits(std::string_view length) {
  if (length.empty()) return 32;
  if (length == "h" || length == "hh") return length == "h" ? 16 : 8;
  return length == "ll" || (length.size() == 1 && length != "L") ? 64 : 0;
}

/// `rest` starts at a percent sign.
void take_conversion(std::string_view& rest, FormatPiece& piece) {
  const std::string_view start = rest;
  rest.remove_prefix(1);
  piece.flags = take_all(rest, "-+ #0");
  piece.width = take_number(rest, FormatPiece::kAbsent);
  if (take(rest, '.')) piece.precision = take_number(rest, 0);
  const std::string_view length = take_all(rest, "hljztL");
  if (rest.empty())
    throw FormatError{"the format ends inside '" + std::string{start} + "'; write %% for a percent sign"};
  const char letter = rest.front();
  rest.remove_prefix(1);
  piece.spelled = start.substr(0, start.size() - rest.size());

  const auto is_one_of = [&](std::string_view letters) { return letters.find(letter) != std::string_view::npos; };
  piece.bits = integer_bits(length);
  if ((is_one_of("diouxX") && piece.bits != 0) || (letter == 'c' && length.empty())) piece.takes = Takes::Integer;
  if (is_one_of("fFeEgGaA") && (length.empty() || length == "l")) piece.takes = Takes::Real;
  if (is_one_of("sp") && length.empty()) piece.takes = letter == 's' ? Takes::String : Takes::Pointer;
  if (piece.takes == Takes::Nothing) {
    throw FormatError{"a kernel cannot print with '" + piece.spelled +
                      "'; it has the conversions d i o u x X c f F e E g G a A s p, without positions, wide "
                      "characters or long double"};
  }
  if (std::max(piece.width, piece.precision) > kLongestField) {
    throw FormatError{"'" + piece.spelled + "' asks for more than " + std::to_string(kLongestField) + " characters"};
  }
}

}  // namespace

std::vector<FormatPiece> parse_format(std::string_view format) {
  std::vector<FormatPiece> pieces(1);
  while (!format.empty()) {
    if (format.starts_with('%') && !format.starts_with("%%")) {
      take_conversion(format, pieces.back());
      pieces.emplace_back();
    } else {
      pieces.back().text += format.front();
      format.remove_prefix(format.starts_with('%') ? 2 : 1);
    }
  }
  return pieces;
}

}  // namespace dc::bundle
