#include "ring/waits.hpp"

#include <algorithm>
#include <cstring>
#include <map>
#include <set>

#include "runtime/text.hpp"

namespace dc::detail::ring {
namespace {

struct LaneId {
  std::size_t member;
  Word lane;

  auto operator<=>(const LaneId&) const = default;
};

/// The queue in which a lane holds a position that has no room.
std::optional<Queues> full_queues(const Census& census, const Word* record) {
  const std::vector<Word>& books = census.machine().layout.books;
  if (record[kPhase] != kSending || record[kHasTicket] == 0 || record[kRoute] + kRouteWords > books.size()) return {};
  Queues route{};
  std::memcpy(&route, &books[record[kRoute]], sizeof route);
  // A record that was being written as it was read may name no route.
  if (route.is_last > 1 || route.policy != kBlock || record[kTarget] >= route.count) return {};
  const bool has_room = is_before(record[kTicket], census.word(route.head(record[kTarget])) + route.capacity);
  return has_room ? std::nullopt : std::optional{route};
}

bool waits_at_barrier(const Census& census, const Word* record) {
  return record[kPhase] == kAtBarrier && census.word(record[kBarrier] + kOpenings) != record[kOpening];
}

/// Who waits for whom. A barrier is a node of its own, which waits for each of its lanes that is elsewhere.
class WaitGraph {
 public:
  explicit WaitGraph(const Census& census) : census_(census), plans_(census.machine().layout.plans) {
    std::set<Place> barriers;
    for_each_lane([&](LaneId id, const Word* record) {
      if (waits_at_barrier(census, record)) {
        edges_[id].push_back(barrier_node(*barriers.insert(record[kBarrier]).first));
      } else if (const std::optional<Queues> full = full_queues(census, record)) {
        const auto owner =
            std::ranges::find_if(plans_, [&](const Plan& plan) { return plan.inbox.tails == full->tails; });
        const auto member = static_cast<std::size_t>(owner - plans_.begin());
        if (owner == plans_.end() || census.machine().members[member].plan.mode == kTerminated) return;
        edges_[id].push_back({member, record[kTarget]});
      }
    });
    if (barriers.empty()) return;
    for_each_lane([&](LaneId id, const Word* record) {
      for (const Place barrier : plans_[id.member].barriers) {
        const bool is_there = record[kPhase] == kAtBarrier && record[kBarrier] == barrier;
        if (barriers.contains(barrier) && !is_there && edges_.contains(id)) edges_[barrier_node(barrier)].push_back(id);
      }
    });
  }

  /// A search in depth, with a stack of its own, since a chain can be as long as the lanes are many.
  std::vector<LaneId> cycle() {
    std::map<LaneId, bool> is_on_path;
    for (const auto& [root, ignored] : edges_) {
      if (!is_on_path.emplace(root, true).second) continue;
      for (std::vector<LaneId> path{root}; !path.empty();) {
        std::vector<LaneId>& rest = edges_.at(path.back());
        if (rest.empty()) {
          is_on_path[path.back()] = false;
          path.pop_back();
          continue;
        }
        const LaneId next = rest.back();
        rest.pop_back();
        if (!edges_.contains(next)) continue;
        const auto [known, is_new] = is_on_path.emplace(next, true);
        if (is_new) path.push_back(next);
        if (!is_new && known->second) return {std::ranges::find(path, next), path.end()};
      }
    }
    return {};
  }

  bool is_barrier(LaneId id) const { return id.member == plans_.size(); }

 private:
  LaneId barrier_node(Place barrier) const { return {plans_.size(), barrier}; }

  template <class Visit>
  void for_each_lane(Visit visit) const {
    for (std::size_t member = 0; member < plans_.size(); ++member) {
      for (Word lane = 0; lane < plans_[member].inbox.count; ++lane)
        visit(LaneId{member, lane}, census_.record(member, lane));
    }
  }

  const Census& census_;
  const std::vector<Plan>& plans_;
  std::map<LaneId, std::vector<LaneId>> edges_;
};

}  // namespace

std::optional<Cycle> find_cycle(const Census& census) {
  constexpr std::size_t kMostNamed = 6;
  WaitGraph graph{census};
  std::vector<LaneId> lanes = graph.cycle();
  std::erase_if(lanes, [&](LaneId id) { return graph.is_barrier(id); });
  if (lanes.empty()) return std::nullopt;
  const auto name = [&](LaneId id) {
    return text("lane ", id.lane, " of '", census.machine().members[id.member].actor.name, "'");
  };
  Cycle cycle{lanes.front().member, text("ring kernels are in a deadlock: ", name(lanes.front())), {}};
  for (std::size_t i = 0; i < lanes.size(); ++i) {
    const Word* record = census.record(lanes[i].member, lanes[i].lane);
    cycle.marks.insert(cycle.marks.end(), {lanes[i].lane, record[kCalls], record[kTicket]});
    if (i > kMostNamed) continue;
    const char* wait = record[kPhase] == kAtBarrier ? " waits at a barrier for " : " waits for room in the queue of ";
    cycle.description += i == kMostNamed ? text(", and so on through ", counted(lanes.size(), "lane"))
                                         : text(i == 0 ? "" : ", which", wait, name(lanes[(i + 1) % lanes.size()]));
  }
  cycle.description += "; give one of them a larger capacity or another overflow policy, or terminate it";
  return cycle;
}

std::string describe_hold_ups(const Census& census, const std::vector<ReceiverShape>& receivers) {
  const Machine& machine = census.machine();
  std::string causes;
  const auto add = [&](const auto&... parts) { causes += text(causes.empty() ? "" : "; ", parts...); };
  std::set<Place> full;
  for (std::size_t i = 0; i < machine.members.size(); ++i) {
    const Member& member = machine.members[i];
    std::uint64_t at_barriers = 0;
    for (Word lane = 0; lane < member.plan.inbox.count; ++lane) {
      const Word* record = census.record(i, lane);
      at_barriers += waits_at_barrier(census, record) ? 1 : 0;
      if (const std::optional<Queues> queues = full_queues(census, record)) full.insert(queues->tails);
    }
    const std::uint64_t waiting = census.member(i).depth + census.in_hand(i);
    if (member.plan.mode == kInactive && waiting != 0) {
      add("'", member.actor.name, "' is inactive and has ", counted(waiting, "message"));
    }
    if (at_barriers != 0) {
      add("'", member.actor.name, "' has ", at_barriers, " of its ", counted(member.plan.inbox.count, "lane"),
          " at a barrier that others have not come to");
    }
  }
  for (std::size_t i = 0; i < receivers.size(); ++i) {
    if (full.contains(machine.layout.outlets[i].tails)) add("the receiver of '", receivers[i].source, "' is full");
  }
  return causes;
}

}  // namespace dc::detail::ring
