/// What launches have in common. See bundle/variant.hpp.
#pragma once

#include <dotcompute/plugin.h>

#include <array>
#include <span>
#include <string>
#include <vector>

#include "bundle/variant.hpp"

namespace dc::detail {

class Driver;

/// A kernel with more has no variants, since every launch would compare each with each.
inline constexpr std::uint32_t kMostVariantBindings = 64;

using Facts = std::span<const std::uint64_t>;

/// Reads the facts of one kernel's launches on one device.
class FactReader {
 public:
  using Room = std::array<std::uint64_t, bundle::fact::kBindings + kMostVariantBindings + DC_MAX_ARGUMENT_BYTES / 8>;

  FactReader(const Signature& signature, const Driver& driver);

  /// The launch has its bindings and scalars.
  Facts read(const dc_launch& launch, Room& room) const;

 private:
  std::vector<std::uint64_t> short_limits_;
  void* (*address_of_)(const dc_binding*) = nullptr;  ///< Null if the device does not tell.
};

enum class Agreement : std::uint8_t {
  Recurring,  ///< A number is assumed if any other launch has it too, or there is no other.
  Unanimous,
};

/// What can be assumed of launches like `chosen`, judging by some `others`. Floating-point numbers never are: they
/// rarely steer a kernel, and folding them could change a NaN.
bundle::Assumptions common_facts(const Signature& signature, Facts chosen, std::span<const Facts> others,
                                 Agreement agreement);

/// For people.
std::string describe_assumptions(const Signature& signature, const bundle::Assumptions& assumptions);
std::string describe_tuning(const bundle::Tuning& tuning, bool is_cpu);

}  // namespace dc::detail
