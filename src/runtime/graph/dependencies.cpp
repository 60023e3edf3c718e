#include "runtime/graph/dependencies.hpp"

#include <dotcompute/error.hpp>

#include <algorithm>
#include <functional>
#include <limits>
#include <map>
#include <queue>

#include "runtime/memory/storage.hpp"
#include "runtime/text.hpp"

namespace dc::detail {
namespace {

constexpr NodeId kNoNode = std::numeric_limits<NodeId>::max();

/// Longer lists of nodes are replaced by a join before they are copied.
constexpr std::size_t kLongNodeList = 64;

using NodeLists = std::vector<std::vector<NodeId>>;

void settle_list(std::vector<NodeId>& nodes) {
  std::ranges::sort(nodes);
  nodes.erase(std::ranges::unique(nodes).begin(), nodes.end());
}

/// Adds a join that waits for them.
NodeId join_of(std::vector<NodeId> nodes, NodeLists& all) {
  settle_list(nodes);
  all.push_back(std::move(nodes));
  return all.size() - 1;
}

void shorten(std::vector<NodeId>& nodes, NodeLists& all) {
  if (nodes.size() > kLongNodeList) nodes = {join_of(nodes, all)};
}

/// Who has last written each part of one memory, and who has read it since.
class History {
 public:
  /// Adds what the use must wait for to `after`. False if nothing has written any of the range. A node's uses are
  /// noted only afterwards, so that no join that it waits for waits for it.
  bool look(Range range, bool write, std::vector<NodeId>& after, NodeLists& all) {
    const auto first = split(range.begin, all);
    const auto end = split(range.end, all);
    if (!write && std::distance(first, end) > static_cast<std::ptrdiff_t>(kLongNodeList)) merge(first, end, all);
    bool is_written = false;
    for (auto part = first; part != end; ++part) {
      auto& [writer, readers] = part->second;
      is_written = is_written || writer != kNoNode;
      if (writer != kNoNode) after.push_back(writer);
      if (write) after.insert(after.end(), readers.begin(), readers.end());
    }
    return is_written;
  }

  void note(NodeId node, Range range, bool write, NodeLists& all) {
    const auto first = split(range.begin, all);
    const auto end = split(range.end, all);
    if (write) {
      first->second = {node, {}};
      parts_.erase(std::next(first), end);
    }
    for (auto part = first; !write && part != end; ++part) part->second.readers.push_back(node);
  }

 private:
  struct Part {
    NodeId writer = kNoNode;
    std::vector<NodeId> readers;
  };
  using Place = std::map<std::size_t, Part>::iterator;

  Place split(std::size_t at, NodeLists& all) {
    const auto before = std::prev(parts_.upper_bound(at));
    if (before->first == at) return before;
    shorten(before->second.readers, all);
    return parts_.emplace_hint(std::next(before), at, before->second);
  }

  void merge(Place first, Place end, NodeLists& all) {
    std::vector<NodeId> writers;
    std::vector<NodeId> readers;
    for (auto part = first; part != end; ++part) {
      if (part->second.writer != kNoNode) writers.push_back(part->second.writer);
      readers.insert(readers.end(), part->second.readers.begin(), part->second.readers.end());
    }
    settle_list(writers);
    settle_list(readers);
    first->second = {writers.empty()       ? kNoNode
                     : writers.size() == 1 ? writers.front()
                                           : join_of(writers, all),
                     readers};
    parts_.erase(std::next(first), end);
  }

  std::map<std::size_t, Part> parts_{{0, Part{}}};  ///< By where each begins.
};

/// A host function may use the application's memory that a transfer does, so the two kinds keep their order.
class HostTurns {
 public:
  void take(NodeId node, bool is_function, std::vector<NodeId>& after, NodeLists& all) {
    if (is_function != is_function_) shorten(earlier_ = std::exchange(current_, {}), all);
    is_function_ = is_function;
    current_.push_back(node);
    after.insert(after.end(), earlier_.begin(), earlier_.end());
  }

 private:
  bool is_function_ = false;
  std::vector<NodeId> earlier_;
  std::vector<NodeId> current_;
};

void check_written(const Recording& recording, NodeId node, Storage& read, std::string_view graph) {
  const auto temporary = recording.temporaries.find(&read);
  if (temporary == recording.temporaries.end() || !temporary->second.is_declared) return;
  throw ArgumentError{text(graph, ": ", recording.describe(node), " reads ", read.label("a temporary"),
                           " before anything has written it; a temporary keeps nothing from one run to the next")};
}

NodeLists by_memory(const Recording& recording, std::string_view graph) {
  struct Used {
    History* memory;
    Range range;
    bool write;
    Storage* buffer;
  };
  NodeLists all(recording.nodes.size());
  std::unordered_map<const Storage*, History> buffers;
  History host_memory;
  History printed_text;
  HostTurns turns;
  std::vector<Used> uses;
  for (NodeId id = 0; id < recording.nodes.size(); ++id) {
    const Command& node = recording.nodes[id];
    uses.clear();
    for (const Operand& operand : node.operands) {
      if (!operand.range.empty())
        uses.push_back({&buffers[operand.storage], operand.range, writes(operand), operand.storage});
    }
    if (node.host != nullptr) {
      const auto begin = reinterpret_cast<std::uintptr_t>(node.host);
      uses.push_back(
          {&host_memory, {begin, begin + node.operands[0].range.size()}, node.kind == NodeKind::Download, nullptr});
    }
    if (node.module && !node.kernel().formats.empty()) uses.push_back({&printed_text, {0, 1}, true, nullptr});

    std::vector<NodeId> after;
    for (const auto& [memory, range, write, buffer] : uses) {
      const auto is_own = [&, read = buffer](const Used& other) { return other.write && other.buffer == read; };
      // A kernel may read through one parameter what it has written through another.
      if (memory->look(range, write, after, all) || buffer == nullptr || std::ranges::any_of(uses, is_own)) continue;
      check_written(recording, id, *buffer, graph);
    }
    for (const Used& use : uses) use.memory->note(id, use.range, use.write, all);
    if (node.host != nullptr || node.function) turns.take(id, node.function != nullptr, after, all);
    settle_list(after);
    all[id] = std::move(after);
  }
  return all;
}

/// It is enough to order the nodes of one range that none of its others follows before those that follow none.
void add_orders(const Recording& recording, NodeLists& after) {
  std::vector<std::pair<NodeId, NodeId>> edges;
  for (const auto& [first, then] : recording.orders) {
    std::vector<bool> is_followed(first.end - first.first);
    for (NodeId node = first.first; node < first.end; ++node) {
      for (const NodeId earlier : after[node]) {
        if (first.contains(earlier)) is_followed[earlier - first.first] = true;
      }
    }
    std::vector<NodeId> exits;
    for (NodeId node = first.first; node < first.end; ++node) {
      if (!is_followed[node - first.first]) exits.push_back(node);
    }
    shorten(exits, after);
    for (NodeId entry = then.first; entry < then.end; ++entry) {
      if (std::ranges::any_of(after[entry], std::bind_front(&NodeRange::contains, then))) continue;
      for (const NodeId exit : exits) edges.emplace_back(exit, entry);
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

  while (start >= recording.nodes.size()) start = next(start);

  constexpr int kMostNamed = 12;
  std::string cycle = recording.describe(start);
  int length = 0;
  for (NodeId node = next(start); node != start; node = next(node)) {
    if (node < recording.nodes.size() && ++length <= kMostNamed)
      cycle += text(" waits for ", recording.describe(node), ", which");
  }
  if (length > kMostNamed) cycle += text(", through ", length - kMostNamed, " more,");
  throw ArgumentError{text(graph, " has a cycle: ", cycle, " waits for ", recording.describe(start),
                           "; nodes that share a buffer keep the order in which they were recorded")};
}

}  // namespace

Dependencies find_dependencies(const Recording& recording, std::string_view graph) {
  Dependencies found{by_memory(recording, graph), {}};
  add_orders(recording, found.after);

  const std::size_t count = found.after.size();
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
