#include "runtime/graph/schedule.hpp"

#include <algorithm>
#include <limits>
#include <map>
#include <optional>

#include "runtime/internals.hpp"

namespace dc::detail {
namespace {

using LaneClock = std::vector<std::uint32_t>;

void catch_up(LaneClock& clock, const LaneClock& other) {
  std::ranges::transform(clock, other, clock.begin(), std::ranges::max);
}

struct Lifetime {
  std::size_t bytes;
  std::size_t first_step;
  std::size_t last_step;
  LaneClock before;  ///< What is done before any of its uses.
  LaneClock end;     ///< Its last use on each lane.
  std::size_t block = 0;
};

struct SharedBlock {
  std::size_t bytes;
  const LaneClock* end;
};

/// The smallest that is large enough, or else the largest, which will grow.
std::optional<std::size_t> take_free_block(std::vector<std::size_t>& free, const std::vector<SharedBlock>& blocks,
                                           const Lifetime& wanted) {
  constexpr std::ptrdiff_t kMostTried = 64;
  const auto misfit = [&](std::size_t block) {
    const std::size_t bytes = blocks[block].bytes;
    return std::pair{bytes < wanted.bytes, bytes < wanted.bytes ? wanted.bytes - bytes : bytes - wanted.bytes};
  };
  auto best = free.end();
  for (auto each = free.end() - std::min(std::ssize(free), kMostTried); each != free.end(); ++each) {
    if (!std::ranges::equal(*blocks[*each].end, wanted.before, std::less_equal{})) continue;
    if (best == free.end() || misfit(*each) <= misfit(*best)) best = each;
  }
  if (best == free.end()) return std::nullopt;
  const std::size_t block = *best;
  free.erase(best);
  return block;
}

}  // namespace

void assign_lanes(std::vector<Step>& steps, std::uint32_t lanes) {
  LaneClock lengths(lanes);
  std::vector<std::uint32_t> tails(lanes);
  for (std::uint32_t index = 0; index < steps.size(); ++index) {
    Step& step = steps[index];
    LaneClock done(lanes);
    for (const std::uint32_t earlier : step.waits) catch_up(done, steps[earlier].clock);

    // Best is a lane that the step would wait for anyway, then an empty one, then the shortest.
    const auto cost = [&](std::uint32_t lane) {
      const bool is_behind = lengths[lane] != 0 && done[lane] == lengths[lane];
      return std::pair{!is_behind, is_behind ? index - tails[lane] : lengths[lane]};
    };
    for (std::uint32_t lane = 1; lane < lanes; ++lane) step.lane = cost(lane) < cost(step.lane) ? lane : step.lane;
    if (lengths[step.lane] != 0) step.waits.push_back(tails[step.lane]);

    std::ranges::sort(step.waits, std::greater{});
    step.clock.assign(lanes, 0);
    for (const std::uint32_t index_before : std::exchange(step.waits, {})) {
      const Step& earlier = steps[index_before];
      if (step.clock[earlier.lane] >= earlier.clock[earlier.lane]) continue;
      step.waits.push_back(index_before);
      catch_up(step.clock, earlier.clock);
    }
    step.clock[step.lane] = ++lengths[step.lane];
    tails[step.lane] = index;
  }
}

std::vector<Region> place_temporaries(std::vector<Step>& steps, const Recording& recording, bool reuse,
                                      const Services& services, GraphPlan& description) {
  std::vector<Lifetime> lifetimes;  // In the order in which they begin.
  std::unordered_map<const Storage*, std::size_t> places;
  for (std::size_t index = 0; index < steps.size(); ++index) {
    const Step& step = steps[index];
    for (const Operand& operand : step.command.operands) {
      const auto temporary = recording.temporaries.find(operand.storage);
      if (temporary == recording.temporaries.end()) continue;
      const auto [place, is_new] = places.try_emplace(operand.storage, lifetimes.size());
      if (is_new)
        lifetimes.push_back({temporary->second.bytes, index, index, step.clock, LaneClock(step.clock.size())});
      Lifetime& lifetime = lifetimes[place->second];
      lifetime.last_step = index;
      lifetime.end[step.lane] = step.clock[step.lane];
      std::ranges::transform(lifetime.before, step.clock, lifetime.before.begin(), std::ranges::min);
    }
  }

  std::vector<SharedBlock> blocks;
  std::multimap<std::size_t, std::size_t> busy;  // By the last step that uses each.
  std::vector<std::size_t> free;
  for (Lifetime& lifetime : lifetimes) {
    for (; reuse && !busy.empty() && busy.begin()->first < lifetime.first_step; busy.erase(busy.begin())) {
      free.push_back(busy.begin()->second);
    }
    lifetime.block = take_free_block(free, blocks, lifetime).value_or(blocks.size());
    if (lifetime.block == blocks.size()) blocks.emplace_back();
    blocks[lifetime.block] = {std::max(blocks[lifetime.block].bytes, lifetime.bytes), &lifetime.end};
    busy.emplace(lifetime.last_step, lifetime.block);
  }

  std::vector<Region> memory;
  for (const SharedBlock& block : blocks) {
    memory.push_back(new_region(services, static_cast<Index>(block.bytes), 1, false));
    description.temporary_bytes += block.bytes;
  }
  description.vanished = description.temporaries - lifetimes.size();
  for (Step& step : steps) {
    for (Operand& operand : step.command.operands) {
      const auto place = places.find(operand.storage);
      if (place != places.end()) operand.storage = memory[lifetimes[place->second].block].storage.get();
    }
  }
  return memory;
}

}  // namespace dc::detail
