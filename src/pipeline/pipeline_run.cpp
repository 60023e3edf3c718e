#include "pipeline/pipeline_run.hpp"

#include <dotcompute/error.hpp>

#include <algorithm>
#include <ctime>
#include <thread>

#include "runtime/graph/graph_state.hpp"
#include "runtime/text.hpp"

namespace dc::detail {
namespace {

using EventKind = PipelineEvent::Kind;

constexpr std::uint32_t kMostStagesAtOnce = 64;  // As many lanes as a graph can have.

Milliseconds thread_time() {
  timespec now{};
  clock_gettime(CLOCK_THREAD_CPUTIME_ID, &now);
  return std::chrono::seconds{now.tv_sec} + std::chrono::nanoseconds{now.tv_nsec};
}

/// Adds the time of its scope to a figure.
class Stopwatch {
 public:
  explicit Stopwatch(Milliseconds& wall, Milliseconds* busy = nullptr) : wall_(wall), busy_(busy) {}
  Stopwatch(const Stopwatch&) = delete;
  Stopwatch& operator=(const Stopwatch&) = delete;
  ~Stopwatch() {
    if (busy_ != nullptr) *busy_ += thread_time() - thread_start_;
    wall_ += background::Clock::now() - start_;
  }

 private:
  Milliseconds& wall_;
  Milliseconds* busy_;
  const background::Clock::time_point start_ = background::Clock::now();
  const Milliseconds thread_start_ = thread_time();
};

template <class Action>
class AtEnd {
 public:
  explicit AtEnd(Action action) : action_(std::move(action)) {}
  AtEnd(const AtEnd&) = delete;
  AtEnd& operator=(const AtEnd&) = delete;
  ~AtEnd() { action_(); }

 private:
  Action action_;
};

}  // namespace

RunLimits::RunLimits(PipelineRunOptions given)
    : options(std::move(given)),
      concurrency(options.max_concurrency != 0 ? options.max_concurrency
                                               : std::max(std::thread::hardware_concurrency(), 4U)) {
  if (options.in_flight == 0) throw ArgumentError{"PipelineRunOptions: in_flight is 0, but it must be at least 1"};
}

PipelineRun::PipelineRun(std::shared_ptr<PipelineState> pipeline, std::shared_ptr<RunLimits> limits, Values inputs,
                         std::uint64_t index)
    : pipeline_(std::move(pipeline)),
      limits_(std::move(limits)),
      layout_(pipeline_->layout()),
      ledger_(std::make_shared<Ledger>(text("a run of ", pipeline_->label), limits_->options.memory_limit, nullptr)),
      link_(limits_->options.stop, [this] { cancel(); }),
      values_(std::move(inputs)) {
  check_inputs(layout_->definition, values_, pipeline_->label);
  result_.index = index;
  is_settled_.resize(layout_->task_of.size());
  for (std::size_t stage = 0; stage < layout_->task_of.size(); ++stage) {
    result_.stages.push_back({.name = definition(stage).name,
                              .device = layout_->checked.devices[stage].info().id,
                              .metadata = definition(stage).metadata});
  }
  ticket_ = layout_->turnstiles.take_ticket();
}

PipelineRun::~PipelineRun() {
  for (std::size_t task = 0; task < layout_->tasks.size(); ++task) layout_->turnstiles.leave(task, ticket_);
}

PipelineResult PipelineRun::run() {
  tell(EventKind::RunStarted, "", "");
  {
    const Stopwatch stopwatch{result_.time};
    const Graph graph{
        first_device(),
        {.name = pipeline_->options.name, .max_concurrency = std::min(limits_->concurrency, kMostStagesAtOnce)}};
    std::vector<Event> nodes;
    for (std::size_t task = 0; task < layout_->tasks.size(); ++task) {
      nodes.push_back(dc::run_on_host(graph, [this, task] { run_task(task); }));
      for (const std::size_t earlier : layout_->tasks[task].after) graph.order(nodes[earlier], nodes[task]);
    }
    first_device().queue().run(graph);
  }
  const auto has = [&](Outcome outcome) {
    return std::ranges::count(result_.stages, outcome, &StageMetrics::outcome) != 0;
  };
  result_.outcome = has(Outcome::Failed)      ? Outcome::Failed
                    : has(Outcome::Cancelled) ? Outcome::Cancelled
                                              : Outcome::Succeeded;
  for (const AnyPort& port : layout_->definition.outputs) result_.outputs.all.insert(values_.all.extract(port.name));
  values_ = {};
  result_.peak_memory = ledger_->peak();
  pipeline_->count(result_);
  tell(EventKind::RunFinished, "", std::string{to_string(result_.outcome)});
  return std::move(result_);
}

void PipelineRun::run_task(std::size_t task) {
  const auto& [stages, after, is_parallel] = layout_->tasks[task];
  const AtEnd leave{[&] { layout_->turnstiles.leave(task, ticket_); }};
  // A wait ends early only for a stop, after which each stage is found to be cancelled.
  const bool has_place = (is_parallel || layout_->turnstiles.enter(task, ticket_, stop_.get_token())) &&
                         limits_->places.take(ticket_, stop_.get_token());
  const AtEnd give_back{[&] {
    if (has_place) limits_->places.give_back();
  }};
  if (!definition(stages.front()).is_recorded) {
    run_host_stage(stages.front());
  } else {
    while (!run_recorded_stages(task)) {
    }
  }
  release_inputs(task);
}

void PipelineRun::run_host_stage(std::size_t stage) {
  StageMetrics& metrics = result_.stages[stage];
  while (std::optional<Values> inputs = inputs_for(stage, {})) {
    const std::shared_ptr<Ledger> ledger = ledger_for(stage);
    const AtEnd note_peak{[&] { metrics.peak_memory = std::max(metrics.peak_memory, ledger->peak()); }};
    const Deadline deadline{stop_.get_token(), definition(stage).timeout};
    try {
      publish(attempt(stage, std::move(*inputs), ledger, deadline, nullptr));
      return finish(stage, Outcome::Succeeded);
    } catch (...) {
      if (handle_failure(stage, deadline)) return;
    }
  }
}

bool PipelineRun::run_recorded_stages(std::size_t task) {
  const std::vector<std::size_t>& stages = layout_->tasks[task].stages;
  const PipelineOptions& options = pipeline_->options;
  // Only a stage that is alone in its graph has limits.
  const std::shared_ptr<Ledger> ledger = ledger_for(stages.front());
  std::optional<Deadline> deadline;
  std::vector<std::string> names;
  names.reserve(stages.size());
  for (const std::size_t stage : stages) names.push_back(definition(stage).name);
  SharedGraph shared{layout_->checked.devices[stages.front()],
                     {.name = listed(names),
                      .fusion = options.fusion,
                      .memory_reuse = options.memory_reuse,
                      .max_concurrency = std::min(limits_->concurrency, GraphOptions{}.max_concurrency)}};
  Values written;
  std::vector<Recorded> recorded;
  for (const std::size_t stage : stages) {
    const NodeId first = shared.graph.size();
    while (!is_settled_[stage]) {
      std::optional<Values> inputs = inputs_for(stage, written);
      if (!inputs) break;
      deadline.emplace(stop_.get_token(), definition(stage).timeout);
      try {
        written.all.merge(attempt(stage, std::move(*inputs), ledger, *deadline, &shared).all);
        recorded.push_back({stage, first, shared.graph.size()});
        break;
      } catch (...) {
        shared.truncate(first);
        handle_failure(stage, *deadline);
      }
    }
  }
  if (recorded.empty()) return true;

  // What only this graph reads can now go, and its buffers with it.
  std::erase_if(written.all, [&](const auto& value) {
    const auto readers = layout_->readers.find(value.first);
    return readers == layout_->readers.end() || readers->second == std::set{task};
  });
  std::size_t blamed = recorded.front().stage;
  std::optional<Outcome> outcome = Outcome::Succeeded;
  try {
    run_graph(shared, recorded, *ledger, *deadline, blamed);
    publish(written);
  } catch (...) {
    outcome = handle_failure(blamed, *deadline);
  }
  for (const Recorded& each : recorded) {
    result_.stages[each.stage].peak_memory = ledger->peak();
    if (!outcome || is_settled_[each.stage]) continue;
    finish(each.stage, *outcome,
           *outcome == Outcome::Succeeded ? "" : text("it shares a graph with '", definition(blamed).name, "'"));
  }
  return outcome.has_value();
}

void PipelineRun::run_graph(SharedGraph& shared, std::span<const Recorded> recorded, Ledger& ledger,
                            const Deadline& deadline, std::size_t& blamed) {
  const auto owner_of = [&](NodeId node) {
    return std::ranges::upper_bound(recorded, node, {}, &Recorded::end)->stage;
  };
  std::map<std::size_t, Milliseconds> busy;
  Milliseconds wall{};
  Milliseconds all_busy{};
  const AtEnd share_time{[&] {
    for (const Recorded& each : recorded) {
      const double share =
          all_busy.count() > 0 ? busy[each.stage] / all_busy : 1.0 / static_cast<double>(recorded.size());
      result_.stages[each.stage].time += wall * share;
      result_.stages[each.stage].busy_time += busy[each.stage];
    }
  }};
  const Stopwatch stopwatch{wall};
  for (const Recorded& later : recorded) {
    for (const Recorded& earlier : recorded.first(&later - recorded.data())) {
      if (std::ranges::count(definition(later.stage).after, definition(earlier.stage).name) == 0) continue;
      GraphState::of(shared.graph).order({earlier.first, earlier.end}, {later.first, later.end});
    }
  }
  shared.keep_what_is_held(ledger);
  GraphPlan plan = shared.graph.build(deadline.token());
  const std::shared_ptr<const void> temporaries = ledger.charge(plan.temporary_bytes);
  // A token makes the run wait for the device as it goes, which only a stop from outside is worth.
  const bool is_paced = limits_->options.stop.stop_possible() || definition(blamed).timeout;
  const Queue queue = shared.graph.device().queue({.stop = deadline.token()});
  GraphProfile profile;
  try {
    profile = queue.profile(shared.graph, {.stop = is_paced ? deadline.token() : std::stop_token{}});
  } catch (const KernelError& error) {
    const auto node = std::ranges::find(plan.nodes, error.kernel(), &GraphNode::name);
    if (node != plan.nodes.end()) blamed = owner_of(node - plan.nodes.begin());
    drain(queue);
    throw;
  } catch (...) {
    drain(queue);
    throw;
  }
  for (const GraphProfile::Step& step : profile.steps) {
    all_busy += step.time;
    for (const NodeId node : step.nodes) busy[owner_of(node)] += step.time / static_cast<double>(step.nodes.size());
  }
  deadline.check(definition(blamed).name);
  const std::lock_guard lock{mutex_};
  result_.device_time += profile.device_time;
  result_.graphs.push_back(std::move(plan));
}

std::optional<Values> PipelineRun::inputs_for(std::size_t stage, const Values& unfinished) {
  if (stop_.stop_requested()) {
    finish(stage, Outcome::Cancelled, "the run has ended before it");
    return std::nullopt;
  }
  Values inputs;
  std::string lack;
  for (const std::size_t other : layout_->checked.needs[stage]) {
    if (result_.stages[other].outcome == Outcome::Skipped) lack = text("'", definition(other).name, "' is skipped");
  }
  for (const AnyPort& port : definition(stage).reads) {
    const std::lock_guard lock{mutex_};
    const auto& source = unfinished.all.contains(port.name) ? unfinished.all : values_.all;
    if (const auto value = source.find(port.name); value != source.end()) {
      inputs.all.insert(*value);
    } else if (lack.empty()) {
      lack = text("'", port.name, "' has not been written");
    }
  }
  if (lack.empty()) return inputs;
  finish(stage, Outcome::Skipped, lack);
  return std::nullopt;
}

Values PipelineRun::attempt(std::size_t stage, Values inputs, const std::shared_ptr<Ledger>& ledger,
                            const Deadline& deadline, SharedGraph* graph) {
  StageMetrics& metrics = result_.stages[stage];
  tell(EventKind::StageStarted, metrics.name, "");
  const Stopwatch stopwatch{metrics.time, graph == nullptr ? &metrics.busy_time : nullptr};
  StageRun run{{definition(stage), layout_->checked.devices[stage], result_.index, ++metrics.attempts,
                std::move(inputs), ledger, deadline.token(), graph}};
  const AtEnd keep_metrics{[&] { metrics.own = std::move(run.metrics); }};
  Values written = run.run();
  deadline.check(metrics.name);
  return written;
}

std::optional<Outcome> PipelineRun::handle_failure(std::size_t stage, const Deadline& deadline) {
  const StageMetrics& metrics = result_.stages[stage];
  StageError error{metrics.name, "it has thrown something that is no std::exception", nullptr, metrics.attempts,
                   result_.index};
  try {
    try {
      throw;
    } catch (const CancelledError& cancelled) {
      if (stop_.stop_requested()) {
        finish(stage, Outcome::Cancelled, cancelled.what());
        return Outcome::Cancelled;
      }
      deadline.check(metrics.name);
      throw;
    }
  } catch (const std::exception& thrown) {
    error.message = thrown.what();
    error.exception = std::current_exception();
  } catch (...) {
    error.exception = std::current_exception();
  }
  error.action = pipeline_->decide(error, layout_->checked.devices[stage]);
  {
    const std::lock_guard lock{mutex_};
    result_.errors.push_back(error);
  }
  if (error.action == ErrorAction::Retry) {
    tell(EventKind::StageRetried, error.stage, error.message);
    return std::nullopt;
  }
  if (error.action == ErrorAction::Abort) cancel();
  finish(stage, error.action == ErrorAction::Skip ? Outcome::Skipped : Outcome::Failed, error.message);
  return metrics.outcome;
}

void PipelineRun::finish(std::size_t stage, Outcome outcome, const std::string& message) {
  constexpr EventKind kKinds[] = {EventKind::StageSucceeded, EventKind::StageFailed, EventKind::StageSkipped,
                                  EventKind::StageCancelled};
  result_.stages[stage].outcome = outcome;
  is_settled_[stage] = true;
  tell(kKinds[static_cast<int>(outcome)], definition(stage).name, message);
}

void PipelineRun::publish(const Values& values) {
  const std::lock_guard lock{mutex_};
  for (const auto& value : values.all) {
    if (!pipeline_->options.memory_reuse || layout_->readers.contains(value.first)) values_.all.insert(value);
  }
}

void PipelineRun::release_inputs(std::size_t task) {
  if (!pipeline_->options.memory_reuse) return;
  Values released;  // They go after the lock, since dropping a buffer may wait.
  const std::lock_guard lock{mutex_};
  for (const auto& [port, readers] : layout_->readers) {
    if (readers.contains(task) && ++reads_done_[port] == readers.size()) released.all.insert(values_.all.extract(port));
  }
}

void PipelineRun::tell(EventKind kind, const std::string& stage, const std::string& message) {
  pipeline_->tell({kind, stage, message, result_.index}, first_device());
}

std::shared_ptr<Ledger> PipelineRun::ledger_for(std::size_t stage) const {
  return std::make_shared<Ledger>(text("stage '", definition(stage).name, "'"), definition(stage).memory_limit,
                                  ledger_);
}

}  // namespace dc::detail
