#pragma once

#include <functional>
#include <span>
#include <stop_token>
#include <vector>

#include "runtime/graph/launch_facts.hpp"

namespace dc::detail {

/// Where a fused launch keeps the scalars of one of its members.
struct FusedScalars {
  std::vector<std::uint32_t> offsets;  ///< For each parameter.
  std::vector<Range> pinned;           ///< Bytes of the member's own block, with other values of which it is wrong.
};

struct FusedLaunch {
  Command command;
  std::vector<FusedScalars> members;
};

/// Builds one launch of launches that `facts` has allowed. `is_confined` tells the temporaries that only they use.
/// Throws `CompilationError`.
FusedLaunch fuse_launches(const Recording& recording, std::span<const NodeId> members, LaunchFacts& facts,
                          const std::function<bool(const Storage*)>& is_confined, DeviceState& device,
                          const std::stop_token& stop);

}  // namespace dc::detail
