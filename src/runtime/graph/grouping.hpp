#pragma once

#include <string>
#include <vector>

#include "runtime/graph/dependencies.hpp"
#include "runtime/graph/launch_facts.hpp"

namespace dc::detail {

struct Grouping {
  /// Every node once. Each list, and the lists one after the other, are in an order that the dependencies allow.
  std::vector<std::vector<NodeId>> groups;
  std::vector<Unfused> refusals;  ///< The pairs that were tried.
};

/// Decides which launches to fuse, in time that grows with the number of dependencies.
Grouping group_launches(const Recording& recording, const Dependencies& dependencies, LaunchFacts& facts);

}  // namespace dc::detail
