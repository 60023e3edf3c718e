#include "pipeline/stage_run.hpp"

#include <dotcompute/error.hpp>
#include <dotcompute/transfer.hpp>

#include <algorithm>

#include "runtime/future_state.hpp"
#include "runtime/graph/graph_state.hpp"
#include "runtime/internals.hpp"
#include "runtime/text.hpp"

namespace dc::detail {
namespace {

void check_declared(const StageDefinition& stage, const AnyPort& port, bool is_written) {
  const auto is_same = [&](const AnyPort& each) { return each.name == port.name && each.type == port.type; };
  if (std::ranges::any_of(is_written ? stage.writes : stage.reads, is_same)) return;
  const char* verb = is_written ? "writes" : "reads";
  throw ArgumentError{text("stage '", stage.name, "' ", verb, " '", port.name, "' as ", spelling_of(port.type),
                           ", which it has not declared; add .", verb, "(port)")};
}

}  // namespace

Deadline::Deadline(const std::stop_token& outer, std::optional<Duration> time)
    : time_(time), link_(outer, [source = source_]() mutable { source.request_stop(); }) {
  if (time) timer_ = background::post([source = source_]() mutable { source.request_stop(); }, bounded(*time));
}

Deadline::~Deadline() {
  if (timer_) background::cancel(*timer_);
}

void Deadline::check(const std::string& stage) const {
  if (!time_ || background::Clock::now() - start_ < bounded(*time_)) return;
  throw TimeoutError{
      text("stage '", stage, "' took longer than its time-out of ", Milliseconds{*time_}.count(), " ms")};
}

Draft::Draft(const Device& device) : graph(device) {
  GraphState::of(graph).make_result = [this](std::size_t bytes) { return allocate(bytes, false); };
}

Draft::~Draft() { static_cast<GraphState&>(Internals::state(graph)).make_result = nullptr; }

Region Draft::allocate(std::size_t bytes, bool is_declared) {
  const auto lease = std::make_shared<Lease>(Lease{GraphState::of(graph).temporary(bytes, is_declared), nullptr});
  made_.push_back({lease, stage, bytes});
  return leased(lease);
}

std::size_t Draft::keep_what_is_held(std::size_t owner, Ledger& ledger) {
  std::size_t others = 0;
  for (const Made& each : made_) {
    if (each.stage != owner) continue;
    if (const std::shared_ptr<Lease> lease = each.lease.lock()) {
      lease->charge = ledger.charge(each.bytes);
      GraphState::of(graph).set_free(*lease->region.storage);
    } else {
      others += each.bytes;
    }
  }
  return others;
}

PortValues StageRun::run() {
  StageContext context{*this};
  try {
    setting_.stage.function(context);
    if (queue_) queue_->wait();
  } catch (...) {
    if (queue_) drain(*queue_);
    throw;
  }
  setting_.deadline.check(setting_.stage.name);
  if (has_given_token_ && setting_.deadline.token().stop_requested()) {
    throw CancelledError{text("stage '", setting_.stage.name, "' was cancelled")};
  }
  for (const AnyPort& port : setting_.stage.writes) {
    if (outputs_.all.contains(port.name)) continue;
    throw ArgumentError{
        text("stage '", setting_.stage.name, "' has not set '", port.name, "', which it is declared to write")};
  }
  return std::move(outputs_);
}

void drain(const Queue& queue) noexcept {
  try {
    queue.wait();
  } catch (const std::exception&) {
    return;  // The first failure is the one that is reported.
  }
}

}  // namespace dc::detail

namespace dc {

const std::any& StageContext::find(const detail::AnyPort& port) const {
  detail::check_declared(run_.setting_.stage, port, false);
  return *run_.setting_.inputs.all.at(port.name);
}

void StageContext::put(const detail::AnyPort& port, detail::SharedValue value) {
  detail::check_declared(run_.setting_.stage, port, true);
  run_.outputs_.all[port.name] = std::move(value);
}

const Recorder& StageContext::work() {
  if (run_.setting_.draft != nullptr) return run_.setting_.draft->graph;
  return queue();
}

const Queue& StageContext::queue() {
  if (run_.setting_.draft != nullptr) {
    throw ArgumentError{
        detail::text("stage '", name(), "' is recorded, and has no queue; use work(), or make it a host stage")};
  }
  if (!run_.queue_) run_.queue_ = device().queue({.stop = run_.setting_.deadline.token()});
  return *run_.queue_;
}

detail::Region StageContext::allocate(Index count, std::size_t element_size) {
  const std::size_t bytes = detail::byte_count("buffer", count, element_size);
  run_.setting_.ledger->count_request(bytes);
  if (run_.setting_.draft != nullptr) return run_.setting_.draft->allocate(bytes, true);
  const auto lease = std::make_shared<detail::Lease>(detail::Lease{{}, run_.setting_.ledger->charge(bytes)});
  lease->region = detail::result_region(queue(), bytes);
  return leased(lease);
}

detail::Region StageContext::allocate_zeros(Index count, std::size_t element_size) {
  detail::Region region = allocate(count, element_size);
  fill(work(), View<std::byte>{region}, std::byte{});
  return region;
}

detail::Region StageContext::upload(std::span<const std::byte> bytes) {
  run_.setting_.ledger->count_request(bytes.size());
  const auto lease = std::make_shared<detail::Lease>(detail::Lease{{}, run_.setting_.ledger->charge(bytes.size())});
  lease->region = device().queue().buffer(bytes).region();
  if (run_.setting_.draft != nullptr) run_.setting_.draft->hold(lease->charge);
  return leased(lease);
}

void StageContext::reserve(std::uint64_t bytes) {
  run_.setting_.ledger->count_request(bytes);
  run_.reserved_.push_back(run_.setting_.ledger->charge(bytes));
}

void StageContext::metric(const std::string& name, double value) { run_.metrics[name] += value; }

Device StageContext::device() const { return run_.setting_.device; }

std::stop_token StageContext::stop() const {
  run_.has_given_token_ = true;
  return run_.setting_.deadline.token();
}

const std::string& StageContext::name() const { return run_.setting_.stage.name; }

const std::map<std::string, std::string>& StageContext::metadata() const { return run_.setting_.stage.metadata; }

std::uint32_t StageContext::attempt() const { return run_.setting_.attempt; }

std::uint64_t StageContext::index() const { return run_.setting_.index; }

}  // namespace dc
