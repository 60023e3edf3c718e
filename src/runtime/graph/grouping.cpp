/// Each group depends only on earlier ones. Two moves keep that so, and need no search for cycles: a node may join a
/// group that comes after all its other dependencies, and a group that nothing depends on yet may be put off.
#include "runtime/graph/grouping.hpp"

#include <algorithm>

namespace dc::detail {
namespace {

/// A smaller launch does not fill a GPU, and does better beside an independent one than after it.
constexpr Index kFewestItemsToShareReads = 1 << 16;

class Grouper {
 public:
  Grouper(const Recording& recording, const Dependencies& dependencies, LaunchFacts& facts)
      : nodes_(recording.nodes), dependencies_(dependencies), facts_(facts), group_of_(nodes_.size()) {
    for (const NodeId node : dependencies.order) place(node);
    std::erase_if(result.groups, [](const std::vector<NodeId>& group) { return group.empty(); });
  }

  Grouping result;

 private:
  bool is_launch(NodeId node) const { return nodes_[node].kind == NodeKind::Launch; }

  void place(NodeId node) {
    std::vector<std::size_t> needed;
    for (const NodeId earlier : dependencies_.after[node]) needed.push_back(group_of_[earlier]);
    std::ranges::sort(needed, std::greater{});
    needed.erase(std::ranges::unique(needed).begin(), needed.end());

    std::vector<NodeId> members{node};
    std::size_t home = result.groups.size();
    if (!needed.empty() && absorb(needed.front(), members)) {
      home = needed.front();
    } else if (home != 0 && (needed.empty() || needed.front() < home - 1) && shares_a_read(home - 1, node) &&
               absorb(home - 1, members)) {
      --home;
    } else {
      result.groups.emplace_back();
      is_needed_.push_back(false);
    }
    for (const std::size_t group : needed) {
      if (group == home) continue;
      if (group == needed.front() || is_needed_[group] || !absorb(group, members)) is_needed_[group] = true;
    }
    for (const NodeId member : members) group_of_[member] = home;
    result.groups[home] = std::move(members);
  }

  /// Moves a group to the front of `members`, if they can be one kernel.
  bool absorb(std::size_t group, std::vector<NodeId>& members) {
    std::vector<NodeId>& own = result.groups[group];
    const NodeId node = members.back();
    if (!is_launch(own.front()) || !is_launch(node)) return false;
    const std::string reason = facts_.obstacle(own, members);
    if (reason.empty()) {
      members.insert(members.begin(), own.begin(), own.end());
      own.clear();
      return true;
    }
    for (const NodeId earlier : own) {
      if (std::ranges::binary_search(dependencies_.after[node], earlier)) {
        result.refusals.push_back({earlier, node, reason});
      }
    }
    return false;
  }

  bool shares_a_read(std::size_t group, NodeId node) const {
    const Index3 grid = nodes_[node].grid.size();
    const Index items = grid.x * grid.y * grid.z;
    if (items < kFewestItemsToShareReads) return false;
    for (const NodeId member : result.groups[group]) {
      for (const Operand& one : nodes_[member].operands) {
        const auto is_shared = [&](const Operand& other) { return overlap(one, other); };
        const bool is_large = one.range.size() >= static_cast<std::size_t>(items);
        if (is_large && std::ranges::any_of(nodes_[node].operands, is_shared)) return true;
      }
    }
    return false;
  }

  const std::vector<Command>& nodes_;
  const Dependencies& dependencies_;
  LaunchFacts& facts_;
  std::vector<std::size_t> group_of_;
  std::vector<bool> is_needed_;  ///< For each group, whether another depends on it.
};

}  // namespace

Grouping group_launches(const Recording& recording, const Dependencies& dependencies, LaunchFacts& facts) {
  return Grouper{recording, dependencies, facts}.result;
}

}  // namespace dc::detail
