/// Which bytes each item of a launch can touch, from a kernel's formulas and the launch's numbers.
#pragma once

#include <dotcompute/kernel/context.hpp>

#include <array>
#include <cstddef>
#include <span>
#include <vector>

#include "bundle/fusion.hpp"
#include "runtime/memory/range_set.hpp"

namespace dc::detail {

/// Any of 0 to `turns` times `stride`.
struct Spread {
  Index stride;
  Index turns;

  bool operator==(const Spread&) const = default;
};

/// The item whose `id` lies from `first` to `last` touches at most the bytes from `begin` up to `end`, moved by
/// `strides` times `id`, and by each of `loops`. An `id` is the global id and three zeros, or where the address tells
/// them apart along an axis, the group's id there and the local id three places on.
struct Footprint {
  static constexpr int kCoordinates = 6;

  enum class Kind : std::uint8_t { Unknown, Nothing, Regular };

  Kind kind = Kind::Unknown;
  Index begin = 0;
  Index end = 0;
  std::array<Index, kCoordinates> strides{};
  std::array<Index, kCoordinates> first{};
  std::array<Index, kCoordinates> last{};
  std::array<bool, 3> by_groups{};
  std::vector<Spread> loops{};  ///< With positive strides, in ascending order, and each once.

  bool operator==(const Footprint&) const = default;
};

struct LaunchNumbers {
  Index3 grid;
  Index3 group;  ///< Zeros if the kernel cannot see it.
  std::span<const std::byte> scalars;
};

/// In bytes of a buffer whose binding starts at `base`. Adds the scalars that the answer rests on to `relied_on`.
Footprint footprint_of(const bundle::Effects& effects, const bundle::Touch& touch, const LaunchNumbers& launch,
                       std::size_t base, std::vector<Range>& relied_on);

/// One that holds both.
Footprint merged(const Footprint& one, const Footprint& other);
/// Whether no two items have a byte in common.
bool is_exclusive(const Footprint& footprint);
/// Whether a byte that an item has in one is never another item's in the other.
bool keep_to_their_items(const Footprint& one, const Footprint& other);

}  // namespace dc::detail
