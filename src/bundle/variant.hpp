/// What compiler and runtime both know of a variant: the code of one kernel for launches that have something in common.
#pragma once

#include <array>
#include <bit>
#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

#include "bundle/bundle.hpp"

namespace dc::bundle {

/// A launch is described by a row of 64-bit words, its facts. These are their places.
namespace fact {

inline constexpr std::size_t kGrid = 0;  ///< Three, as the next.
inline constexpr std::size_t kGroup = 3;
inline constexpr std::size_t kOverlap = 6;  ///< 1 if a written binding may overlap another.
/// One for each binding: the bits below. The words of the scalar block follow.
inline constexpr std::size_t kBindings = 7;

inline constexpr std::uint64_t kAddress = 63;  ///< The low bits of its address.
inline constexpr std::uint64_t kLarge = 64;    ///< It is too large to stay in a CPU's caches.
inline constexpr std::uint64_t kLong = 128;    ///< It has `short_limit` bytes or more.

inline std::size_t scalars(const Signature& signature) { return kBindings + signature.binding_count; }
inline std::size_t count(const Signature& signature) { return scalars(signature) + (signature.scalar_size + 7) / 8; }

/// The bytes that 32-bit indices reach.
inline std::uint64_t short_limit(const Parameter& buffer) {
  return std::uint64_t{std::bit_floor(buffer.type.size)} << 31;
}

}  // namespace fact

/// The bits of a word that are known.
struct Bits {
  std::uint64_t mask = 0;
  std::uint64_t value = 0;  ///< Zero outside the mask.

  static Bits exactly(std::uint64_t word) { return {~std::uint64_t{0}, word}; }

  bool admits(std::uint64_t word) const { return (word & mask) == value; }
  bool is_exact() const { return ~mask == 0; }
  bool are_zero(std::uint64_t bits) const { return (most() & bits) == 0; }
  std::uint64_t most() const { return value | ~mask; }
  /// Whether the word is sure to be one.
  bool is_multiple_of(std::uint64_t divisor) const {
    return is_exact() ? value % divisor == 0 : std::has_single_bit(divisor) && are_zero(divisor - 1);
  }
  bool operator==(const Bits&) const = default;
};

/// One for each fact.
using Assumptions = std::vector<Bits>;

/// Choices that change a kernel's speed and not its results.
struct Tuning {
  /// Neighbouring work-items that one thread runs; powers of two. It is threads that a back end is told to launch.
  std::array<std::uint32_t, 3> items{1, 1, 1};
  std::array<std::uint32_t, 3> group{};  ///< Of threads. Zeros for the launch's own, in which case `items` are ones.
  std::uint32_t unroll = 1;              ///< Of long inner loops.
  // The rest are for CPUs.
  std::uint32_t registers = 0;  ///< That a vector of work-items takes; 0 for the generic code's.
  std::uint32_t strip = 0;      ///< Unless 0, a box is walked in strips of this many items along x.
  bool is_scalar = false;       ///< Whether it does without vectors, which gathers may make slower.
  bool estimates = false;       ///< Whether reciprocals are refined from estimates, and spare the divider.
  bool streams = false;         ///< Whether large outputs go past the caches.

  bool operator==(const Tuning&) const = default;
};

struct Variant {
  Assumptions assumptions;
  Tuning tuning;

  bool operator==(const Variant&) const = default;
};

/// The compiler's answer to what launches have in common.
struct VariantPlan {
  Assumptions assumptions;         ///< Those that it can use.
  std::vector<Tuning> candidates;  ///< The likeliest first.
};

/// What timing the candidates on one device has shown.
struct Verdict {
  std::vector<Tuning> winner;  ///< One; or none, if the generic code has won.
  double speedup = 0;
};

/// The readers throw `FormatError`.
std::string write_verdict(const Verdict& verdict);
Verdict read_verdict(std::string_view bytes);
std::string write_variant(const Variant& variant);
Variant read_variant(std::string_view bytes);
std::string write_variant_plan(const VariantPlan& plan);
VariantPlan read_variant_plan(std::string_view bytes);

}  // namespace dc::bundle
