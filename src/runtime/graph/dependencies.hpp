#pragma once

#include <string_view>
#include <vector>

#include "runtime/graph/command.hpp"

namespace dc::detail {

struct Dependencies {
  /// For each node, in ascending order. Beyond the recording's come *joins*, empty nodes through which many wait for
  /// many.
  std::vector<std::vector<NodeId>> after;
  std::vector<NodeId> order;  ///< As near to the recording's as those allow.
};

/// Throws `ArgumentError`, which starts with `graph`, for a cycle or a temporary that is read before it is written.
Dependencies find_dependencies(const Recording& recording, std::string_view graph);

}  // namespace dc::detail
