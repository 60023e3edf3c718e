#pragma once

#include <random>

#include "language/random/kernel.hpp"

namespace dc::test {

/// Writes kernels whose items work alone.
///
/// Keeps three kinds of variable, since the vectoriser treats each differently: `u` get values that are the same in all
/// lanes, `s` get evenly spaced ones, and `v` get anything. Divergent control flow then spoils the first two kinds.
///
/// Each item has its own elements in the first 13 rows of `out`, a row being as long as the grid. Row 7 stays free.
class ItemGrammar {
 public:
  explicit ItemGrammar(std::uint32_t seed) : name_("k" + std::to_string(seed)), random_(seed) {}
  virtual ~ItemGrammar() = default;

  virtual RandomKernel kernel();

 protected:
  /// What a statement may do where it stands.
  struct Place {
    unsigned nesting = 0;
    std::vector<std::string> counters;  ///< Of the loops around it.
    bool may_leave_loop = false;        ///< Whether any item may `break` or `continue`.
    std::vector<std::string> exits;     ///< Patterns by which any item may leave the function's body.
  };

  static constexpr const char* kParameters =
      "dc::Span<const u8> bytes, dc::Span<const u32> words, dc::Span<u32> out, int n, u32 seed";
  static constexpr const char* kDigest =
      "u0 + 3 * u1 + 5 * u32(s0) + 7 * u32(s1) + 11 * v0 + 13 * v1 + 17 * u32(v2 ^ (v2 >> 32)) + 19u * v3 + 23u * v4 + "
      "29u * v5 + u32(int(f))";

  unsigned below(unsigned limit) { return random_() % limit; }
  bool chance(unsigned percent) { return below(100) < percent; }
  std::string one_of(const std::vector<std::string>& choices) { return choices[below(choices.size())]; }
  std::string fresh(const std::string& stem) { return stem + std::to_string(++names_); }

  /// Expands each `@` and the letter after it, from left to right. A seed gives the same kernel with every compiler
  /// only if no two operands of one `+` draw random numbers.
  std::string fill(const std::string& pattern, unsigned depth = 0);
  /// E is any value, U a uniform one, S an evenly spaced one from 0 to 1023, I an index, C a condition, V a variable,
  /// K a small constant, X an exit, B a block.
  virtual std::string expand(char letter, unsigned depth);
  virtual std::string value(unsigned depth);
  virtual std::string condition(unsigned depth);
  virtual std::string statement();
  std::string statements(unsigned count);
  std::string counter() { return place_.counters.empty() ? "y" : one_of(place_.counters); }
  /// Fills a pattern whose blocks are the body of a loop that counts in `name`, from 0 to at most 500.
  std::string fill_loop(const std::string& name, const std::string& pattern, bool may_leave = true);

  // The parts of a function, in order.
  std::string positions();
  std::string bounds_check();
  static std::string variables();
  std::string results();

  const std::string name_;
  Place place_;

 private:
  std::string uniform(unsigned depth);
  std::string spaced();
  std::string index(unsigned depth);
  std::string loop();

  std::mt19937 random_;
  unsigned names_ = 0;
};

}  // namespace dc::test
