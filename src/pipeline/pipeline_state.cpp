#include "pipeline/pipeline_state.hpp"

#include <dotcompute/error.hpp>

#include <algorithm>
#include <atomic>

#include "runtime/devices/device_state.hpp"
#include "runtime/future_state.hpp"
#include "runtime/internals.hpp"
#include "runtime/text.hpp"

namespace dc::detail {
namespace {

thread_local const PipelineState::Inside* last_entered = nullptr;

PipelineOptions with_id(PipelineOptions options) {
  static std::atomic<std::uint64_t> last = 0;
  if (options.id.empty()) options.id = text("pipeline-", ++last);
  return options;
}

void add_run(PipelineStatistics::Totals& totals, Outcome outcome, Milliseconds time, Milliseconds busy_time,
             std::uint64_t peak_bytes) {
  ++totals.runs;
  totals.succeeded += outcome == Outcome::Succeeded ? 1 : 0;
  totals.time += time;
  totals.longest = std::max(totals.longest, time);
  totals.busy_time += busy_time;
  totals.peak_bytes = std::max(totals.peak_bytes, peak_bytes);
}

}  // namespace

PipelineState::Inside::Inside(const PipelineState& entered) : pipeline(&entered), outer(last_entered) {
  last_entered = this;
}

PipelineState::Inside::~Inside() { last_entered = outer; }

void PipelineState::check_not_inside() const {
  const Inside* inside = last_entered;
  while (inside != nullptr && inside->pipeline != this) inside = inside->outer;
  if (inside == nullptr) return;
  throw ArgumentError{text("a stage or a handler of ", label, " cannot wait for another run of it; use run_async")};
}

PipelineState::PipelineState(const Runtime& owner, PipelineOptions given)
    : runtime(owner),
      options(with_id(std::move(given))),
      label(text("pipeline '", options.name.empty() ? options.id : options.name, "'")) {}

std::size_t PipelineState::add(StageDefinition stage) {
  std::size_t place = 0;
  edit([&](PipelineDefinition& all) {
    place = all.stages.size();
    turnstiles.add();
    all.stages.push_back(std::move(stage));
  });
  return place;
}

// A stage's own validation may call the pipeline, so it gets a copy and no lock.
PipelineValidation PipelineState::validate() {
  std::unique_lock lock{mutex_};
  const PipelineDefinition copy = definition_;
  lock.unlock();
  return check_pipeline(copy, options.device, runtime).problems;
}

std::shared_ptr<PipelineLayout> PipelineState::layout(const std::string& device) {
  std::unique_lock lock{mutex_};
  if (const auto known = layouts_.find(device); known != layouts_.end()) return known->second;
  PipelineDefinition copy = definition_;
  const std::uint64_t edition = edition_;
  lock.unlock();
  CheckedPipeline checked = check_pipeline(copy, device.empty() ? options.device : device, runtime);
  if (!checked.problems) {
    std::string report = checked.problems.report();
    report.pop_back();
    throw ArgumentError{text(label, " is not valid:\n", report)};
  }
  auto made = std::make_shared<PipelineLayout>(std::move(copy), std::move(checked), options);
  lock.lock();
  if (edition != edition_) return made;
  return layouts_.try_emplace(device, std::move(made)).first->second;
}

void PipelineState::tell(const PipelineEvent& event, const Device& device) {
  if (!options.on_event) return;
  const Inside inside{*this};
  const std::lock_guard lock{calling_};
  call_back(Internals::state(device).health->log, [&] { options.on_event(event); });
}

ErrorAction PipelineState::decide(const StageError& error, const Device& device) {
  ErrorAction action = ErrorAction::Abort;
  if (!options.on_error) return action;
  const std::lock_guard lock{calling_};
  call_back(Internals::state(device).health->log, [&] { action = options.on_error(error); });
  return action;
}

void PipelineState::count(const PipelineResult& result) {
  const std::lock_guard lock{mutex_};
  add_run(statistics_.total, result.outcome, result.time, result.device_time, result.peak_bytes);
  for (const StageMetrics& stage : result.stages) {
    PipelineStatistics::Totals& totals = statistics_.stages[stage.name];
    if (stage.attempts != 0) add_run(totals, stage.outcome, stage.time, stage.busy_time, stage.peak_bytes);
  }
}

PipelineStatistics PipelineState::statistics() {
  const std::lock_guard lock{mutex_};
  return statistics_;
}

}  // namespace dc::detail
