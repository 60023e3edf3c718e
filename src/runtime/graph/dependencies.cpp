#include "runtime/graph/dependencies.hpp"

#include <dotcompute/error.hpp>

#include <algorithm>
#include <limits>
#include <map>
#include <queue>

#include "runtime/memory/storage.hpp"
#include "runtime/text.hpp"

namespace dc::detail {
namespace {

constexpr NodeId kNoNode = std::numeric_limits<NodeId>::max();

/// Who has last written each part of one memory, and who has read it since.
class History {
 public:
  /// Adds what the use must wait for to `after`. False if nothing has written any of the range.
  bool use(NodeId node, Range range, bool write, std::vector<NodeId>& after) {
    const auto first = split(range.begin);
    const auto end = split(range.end);
    bool is_written = false;
    for (auto part = first; part != end; ++part) {
      auto& [writer, readers] = part->second;
      is_written = is_written || writer != kNoNode;
      if (writer != kNoNode) after.push_back(writer);
      if (write) after.insert(after.end(), readers.begin(), readers.end());
      if (!write && (readers.empty() || readers.back() != node)) readers.push_back(node);
    }
    if (write) {
      first->second = {node, {}};
      parts_.erase(std::next(first), end);
    }
    return is_written;
  }

 private:
  struct Part {
    NodeId writer = kNoNode;
    std::vector<NodeId> readers;
  };

  std::map<std::size_t, Part>::iterator split(std::size_t at) {
    const auto before = std::prev(parts_.upper_bound(at));
    return before->first == at ? before : parts_.emplace_hint(std::next(before), at, before->second);
  }

  std::map<std::size_t, Part> parts_{{0, Part{}}};  ///< By where each begins.
};

/// A host function may use the application's memory that a transfer does, so the two kinds keep their order.
class HostTurns {
 public:
  void take(NodeId node, bool is_function, std::vector<NodeId>& after) {
    if (is_function != is_function_) earlier_ = std::exchange(current_, {});
    is_function_ = is_function;
    current_.push_back(node);
    after.insert(after.end(), earlier_.begin(), earlier_.end());
  }

 private:
  bool is_function_ = false;
  std::vector<NodeId> earlier_;
  std::vector<NodeId> current_;
};

void settle_list(std::vector<NodeId>& nodes) {
  std::ranges::sort(nodes);
  nodes.erase(std::ranges::unique(nodes).begin(), nodes.end());
}

std::vector<std::vector<NodeId>> by_memory(const Recording& recording, std::string_view graph) {
  std::vector<std::vector<NodeId>> all(recording.nodes.size());
  std::unordered_map<const Storage*, History> buffers;
  History host_memory;
  History printed_text;
  HostTurns turns;
  for (NodeId id = 0; id < all.size(); ++id) {
    const Command& node = recording.nodes[id];
    std::vector<NodeId>& after = all[id];
    for (const bool write : {true, false}) {  // A kernel may read through one parameter what it writes through another.
      for (const Operand& operand : node.operands) {
        if (operand.range.empty() || writes(operand) != write) continue;
        if (buffers[operand.storage].use(id, operand.range, write, after) || write) continue;
        const auto temporary = recording.temporaries.find(operand.storage);
        if (temporary == recording.temporaries.end() || !temporary->second.is_declared) continue;
        throw ArgumentError{
            text(graph, ": ", recording.describe(id), " reads ", operand.storage->label("a temporary"),
                 " before anything has written it; a temporary keeps nothing from one run to the next")};
      }
    }
    if (node.host != nullptr) {
      const auto begin = reinterpret_cast<std::uintptr_t>(node.host);
      host_memory.use(id, {begin, begin + node.operands[0].range.size()}, node.kind == NodeKind::Download, after);
    }
    if (node.host != nullptr || node.function) turns.take(id, node.function != nullptr, after);
    if (node.module && !node.kernel().formats.empty()) printed_text.use(id, {0, 1}, true, after);
    std::erase(after, id);
    settle_list(after);
  }
  return all;
}

/// It is enough to order the nodes of one range that none of its others follows before those that follow none.
void add_orders(const Recording& recording, std::vector<std::vector<NodeId>>& after) {
  std::vector<std::pair<NodeId, NodeId>> edges;
  for (const auto& [first, then] : recording.orders) {
    std::vector<bool> is_followed(first.end - first.first);
    for (NodeId node = first.first; node < first.end; ++node) {
      for (const NodeId earlier : after[node]) {
        if (first.contains(earlier)) is_followed[earlier - first.first] = true;
      }
    }
    for (NodeId entry = then.first; entry < then.end; ++entry) {
      if (!after[entry].empty() && after[entry].back() >= then.first) continue;
      for (NodeId exit = first.first; exit < first.end; ++exit) {
        if (!is_followed[exit - first.first]) edges.emplace_back(exit, entry);
      }
    }
  }
  for (const auto& [exit, entry] : edges) after[entry].push_back(exit);
  for (std::vector<NodeId>& list : after) settle_list(list);
}

/// Each node that is still `missing` something waits for another such node.
[[noreturn]] void refuse_cycle(const Recording& recording, const Dependencies& found,
                               const std::vector<std::size_t>& missing, std::string_view graph) {
  const auto is_stuck = [&](NodeId node) { return missing[node] != 0; };
  const auto next = [&](NodeId node) { return *std::ranges::find_if(found.after[node], is_stuck); };
  std::vector<bool> is_seen(missing.size());
  NodeId start = 0;
  while (!is_stuck(start)) ++start;
  for (; !is_seen[start]; start = next(start)) is_seen[start] = true;

  constexpr int kMostNamed = 12;
  std::string cycle = recording.describe(start);
  int length = 0;
  for (NodeId node = next(start); node != start; node = next(node)) {
    if (++length <= kMostNamed) cycle += text(" waits for ", recording.describe(node), ", which");
  }
  if (length > kMostNamed) cycle += text(", through ", length - kMostNamed, " more,");
  throw ArgumentError{text(graph, " has a cycle: ", cycle, " waits for ", recording.describe(start),
                           "; nodes that share a buffer keep the order in which they were recorded")};
}

}  // namespace

Dependencies find_dependencies(const Recording& recording, std::string_view graph) {
  Dependencies found{by_memory(recording, graph), {}};
  add_orders(recording, found.after);

  const std::size_t count = recording.nodes.size();
  std::vector<std::size_t> missing(count);
  std::vector<std::vector<NodeId>> followers(count);
  std::priority_queue<NodeId, std::vector<NodeId>, std::greater<>> ready;
  for (NodeId node = 0; node < count; ++node) {
    missing[node] = found.after[node].size();
    if (missing[node] == 0) ready.push(node);
    for (const NodeId earlier : found.after[node]) followers[earlier].push_back(node);
  }
  while (!ready.empty()) {
    const NodeId node = found.order.emplace_back(ready.top());
    ready.pop();
    for (const NodeId follower : followers[node]) {
      if (--missing[follower] == 0) ready.push(follower);
    }
  }
  if (found.order.size() != count) refuse_cycle(recording, found, missing, graph);
  return found;
}

}  // namespace dc::detail
