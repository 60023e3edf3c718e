#include "ring/waits.hpp"

#include <algorithm>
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

/// The position that an item holds, if it must wait for a reader to make room there.
std::optional<Census::Claim> blocked_claim(const Census& census, std::size_t member, Word item) {
  const std::optional<Census::Claim> claim = census.claim(member, item);
  return claim && !claim->has_room && claim->queues.policy != kDropOldest ? claim : std::nullopt;
}

/// A record may be from before an opening that the lane has passed since.
bool waits_at_barrier(const Census& census, const Word* record) {
  return record[kPhase] == kAtBarrier && record[kCalls] % 2 == 0 &&
         is_before(census.word(record[kBarrier] + kOpenings), record[kOpening]);
}

/// Who waits for whom. A barrier is a node of its own, which waits for each of its lanes that is elsewhere.
class WaitGraph {
 public:
  explicit WaitGraph(const Census& census) : census_(census), plans_(census.machine().layout.plans) {
    std::set<Place> barriers;
    for_each_lane([&](LaneId id, const Word* record) {
      if (waits_at_barrier(census, record)) {
        edges_[id].push_back(barrier_node(*barriers.insert(record[kBarrier]).first));
      } else if (const std::optional<Census::Claim> full = blocked_claim(census, id.member, id.lane)) {
        const auto owner =
            std::ranges::find(plans_, full->queues.tails, [](const Plan& plan) { return plan.inbox.tails; });
        if (owner != plans_.end())
          edges_[id].push_back({static_cast<std::size_t>(owner - plans_.begin()), full->queue});
      }
    });
    if (barriers.empty()) return;
    for (std::size_t member = 0; member < plans_.size(); ++member) add_waits_behind_gates(member);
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

  /// A lane with nothing to do, and which only the host sends to, waits for the lane that holds up their common gate.
  void add_waits_behind_gates(std::size_t member) {
    const Plan& plan = plans_[member];
    const Inlets& inlets = census_.machine().inlets[member];
    for (Word gate = 0; plan.inbox.has_one_producer != 0 && gate < plan.inlets.count; ++gate) {
      const std::optional<Census::Claim> full = blocked_claim(census_, member, plan.inbox.count + gate);
      for (Word position = census_.word(plan.inlets.head(gate)); full; ++position) {
        const std::optional<Word> lane = inlets.addressee(gate, position);
        if (!lane) break;
        const Word* record = census_.record(member, *lane);
        const bool has_nothing = record[kPhase] == kIdle && record[kCalls] % 2 == 0 &&
                                 census_.word(plan.inbox.tail(*lane)) == census_.word(plan.inbox.head(*lane));
        if (has_nothing) edges_.try_emplace({member, *lane}, std::vector<LaneId>{{member, full->queue}});
      }
    }
  }

  /// A terminated one empties its queue, and comes to no barrier, whatever the others do.
  template <class Visit>
  void for_each_lane(Visit visit) const {
    for (std::size_t member = 0; member < plans_.size(); ++member) {
      if (census_.machine().members[member].plan.mode == kTerminated) continue;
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
    const char* wait = record[kPhase] == kAtBarrier ? " waits at a barrier for "
                       : record[kPhase] == kIdle    ? " waits for a message of the host's that is behind one for "
                                                    : " waits for room in the queue of ";
    cycle.description += i == kMostNamed ? text(", and so on through ", counted(lanes.size(), "lane"))
                                         : text(i == 0 ? "" : ", which", wait, name(lanes[(i + 1) % lanes.size()]));
  }
  cycle.description += "; give a full queue a larger capacity or another overflow policy, or terminate its kernel";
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
      if (const std::optional<Census::Claim> claim = blocked_claim(census, i, lane)) full.insert(claim->queues.tails);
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
  for (const Member& member : machine.members) {
    const auto is_awaited = [&](Place barrier) {
      return barrier != 0 &&
             census.word(barrier + kArrivals) != census.word(barrier + kOpenings) * census.word(barrier + kParties);
    };
    if (member.plan.mode == kTerminated && std::ranges::any_of(member.plan.barriers, is_awaited)) {
      add("'", member.actor.name, "' is terminated, and will not come to its barrier");
    }
  }
  for (std::size_t i = 0; i < receivers.size(); ++i) {
    if (full.contains(machine.layout.outlets[i].tails)) add("the receiver of '", receivers[i].source, "' is full");
  }
  return causes.empty() ? "messages wait, and the device does not take them" : causes;
}

}  // namespace dc::detail::ring
