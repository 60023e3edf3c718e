#include "pipeline/layout.hpp"

#include <algorithm>

namespace dc::detail {
namespace {

/// A limit on one stage cannot be kept in a graph that others share.
bool can_share_a_graph(const StageDefinition& stage) {
  return stage.is_recorded && !stage.timeout && !stage.memory_limit;
}

/// Recorded stages come as late as they can, so that no host stage needlessly lies between two of them.
std::vector<std::size_t> host_stages_first(const std::vector<StageDefinition>& stages, const CheckedPipeline& checked) {
  std::vector<std::size_t> missing(stages.size());
  std::vector<std::vector<std::size_t>> followers(stages.size());
  std::set<std::pair<bool, std::size_t>> ready;
  for (std::size_t stage = 0; stage < stages.size(); ++stage) {
    missing[stage] = checked.needs[stage].size();
    if (missing[stage] == 0) ready.emplace(stages[stage].is_recorded, stage);
    for (const std::size_t other : checked.needs[stage]) followers[other].push_back(stage);
  }
  std::vector<std::size_t> order;
  while (!ready.empty()) {
    for (const std::size_t next : followers[order.emplace_back(ready.extract(ready.begin()).value().second)]) {
      if (--missing[next] == 0) ready.emplace(stages[next].is_recorded, next);
    }
  }
  return order;
}

}  // namespace

PipelineLayout::PipelineLayout(PipelineDefinition declared, CheckedPipeline found, const PipelineOptions& options)
    : definition(std::move(declared)), checked(std::move(found)), task_of(definition.stages.size()) {
  const std::vector<StageDefinition>& stages = definition.stages;
  for (const std::size_t stage : host_stages_first(stages, checked)) {
    std::set<std::size_t> needed;
    for (const std::size_t other : checked.needs[stage]) needed.insert(task_of[other]);
    // A stage joins only a task that comes after all else that it needs, so tasks form no cycle.
    const auto suits = [&](std::size_t index) {
      const std::size_t other = tasks[index].stages.front();
      if (!can_share_a_graph(stages[stage]) || !can_share_a_graph(stages[other])) return false;
      if (checked.devices[stage] != checked.devices[other]) return false;
      if (needed.contains(index)) return options.fusion || options.memory_reuse;
      return options.parallel_merging && std::ranges::equal(tasks[index].after, needed);
    };
    std::size_t home = needed.empty() ? 0 : *needed.rbegin();
    while (home < tasks.size() && !suits(home)) ++home;
    if (home == tasks.size()) tasks.emplace_back();
    Task& task = tasks[task_of[stage] = home];
    task.stages.push_back(stage);
    needed.insert(task.after.begin(), task.after.end());
    needed.erase(home);
    task.after.assign(needed.begin(), needed.end());
    for (const AnyPort& port : stages[stage].reads) readers[port.name].insert(home);
  }
  for (const AnyPort& port : definition.outputs) readers[port.name].insert(tasks.size());

  // A host stage that is not parallel runs after all earlier host stages, and before all later ones.
  std::vector<std::size_t> last_alone;
  std::vector<std::size_t> since;
  for (std::size_t index = 0; index < tasks.size(); ++index) {
    Task& task = tasks[index];
    if (stages[task.stages.front()].is_recorded) continue;
    task.after.insert(task.after.end(), last_alone.begin(), last_alone.end());
    if (stages[task.stages.front()].is_parallel) {
      since.push_back(index);
    } else {
      std::ranges::copy(std::exchange(since, {}), std::back_inserter(task.after));
      last_alone = {index};
    }
  }
}

}  // namespace dc::detail
