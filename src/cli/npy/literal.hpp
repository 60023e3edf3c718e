#pragma once

#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

namespace dc::npy {

/// A Python literal, which is what the header of a .npy file is.
struct Literal {
  enum class Kind : std::uint8_t { Word, String, Tuple, List, Dictionary };

  Kind kind = Kind::Word;
  /// A word (a number, `True`, `None`), or what stands between a string's quotes. Escapes are not resolved.
  std::string_view text;
  std::string_view source;     ///< The whole literal.
  std::vector<Literal> items;  ///< In a dictionary, keys and values in turn.
};

/// The result borrows `source`. Throws `std::runtime_error`.
Literal parse_literal(std::string_view source);

/// Reads `3`, `(2, 3)` or `()`. Throws `std::runtime_error`.
std::vector<std::uint64_t> to_shape(const Literal& literal);

/// A tuple as Python prints it: "()", "(3,)", "(2, 3)".
std::string shape_literal(const std::vector<std::uint64_t>& shape);

/// `factor` times every extent. Throws `std::runtime_error` beyond 63 bits.
std::uint64_t checked_product(std::uint64_t factor, const std::vector<std::uint64_t>& shape);

std::string string_literal(std::string_view text);

}  // namespace dc::npy
