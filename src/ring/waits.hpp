/// What the lanes of a census wait for.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "ring/census.hpp"

namespace dc::detail::ring {

struct Cycle {
  std::size_t member;  ///< One of those in it.
  std::string description;
  std::vector<Word> marks;  ///< The same in two censuses only if none of its lanes has moved between them.
};

/// Lanes that each wait for the next, for room in its queue or at a barrier.
std::optional<Cycle> find_cycle(const Census& census);

/// Why a system that is settled is not quiet. `receivers` name the sources of the outlets.
std::string describe_hold_ups(const Census& census, const std::vector<ReceiverShape>& receivers);

}  // namespace dc::detail::ring
