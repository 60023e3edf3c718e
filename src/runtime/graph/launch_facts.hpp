#pragma once

#include <map>
#include <memory>
#include <optional>
#include <span>
#include <stop_token>
#include <string>
#include <vector>

#include "runtime/graph/command.hpp"
#include "runtime/graph/footprint.hpp"

namespace dc::detail {

/// What is known of the launches of a recording, and from that, which may be fused. Asks the compiler only when it
/// must.
class LaunchFacts {
 public:
  struct Touched {
    const bundle::Touch* touch;
    Footprint footprint;
  };
  struct Launch {
    std::shared_ptr<const bundle::Effects> effects;
    std::string obstacle;          ///< Why it cannot be fused, after its name.
    std::optional<Index3> group;   ///< If its results may depend on that.
    std::vector<Range> relied_on;  ///< The scalars that `touches` has read.
    std::vector<std::optional<std::vector<Touched>>> touches;
  };

  LaunchFacts(const Recording& recording, DeviceState& device, std::stop_token stop)
      : recording_(recording), device_(device), stop_(std::move(stop)) {}

  /// Empty if the launches of `earlier` and then those of `later` can be one kernel, given that each list can.
  std::string obstacle(std::span<const NodeId> earlier, std::span<const NodeId> later);

  const Launch& launch(NodeId node) { return find(node); }
  /// In the order of the kernel's `Effects`.
  const std::vector<Touched>& touches(NodeId id, std::uint32_t binding);

 private:
  struct Analysis {
    std::shared_ptr<const bundle::Effects> effects;
    std::string obstacle;
  };

  Launch& find(NodeId id);
  const Analysis& analyze(const Command& node);
  std::string exceeded_limit(std::span<const NodeId> earlier, std::span<const NodeId> later);
  std::string mismatch(NodeId first, NodeId second);
  std::string hazard(NodeId first, std::uint32_t first_binding, NodeId second, std::uint32_t second_binding);

  const Recording& recording_;
  DeviceState& device_;
  const std::stop_token stop_;
  std::map<const bundle::Kernel*, Analysis> analyses_;
  std::unordered_map<NodeId, Launch> launches_;
};

/// Whether its items meet, or share memory. Such a kernel can only be the last of a fusion.
inline bool works_in_groups(const Command& launch) {
  const Signature& signature = launch.signature();
  return signature.needs_whole_groups || signature.needs_group_size || signature.shared_bytes != 0 ||
         launch.shared_bytes != 0;
}

}  // namespace dc::detail
