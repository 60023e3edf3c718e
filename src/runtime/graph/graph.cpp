#include <dotcompute/error.hpp>
#include <dotcompute/graph.hpp>

#include "runtime/background.hpp"
#include "runtime/devices/device_state.hpp"
#include "runtime/future_state.hpp"
#include "runtime/graph/graph_state.hpp"
#include "runtime/graph/replay.hpp"
#include "runtime/instruments/observation.hpp"
#include "runtime/internals.hpp"
#include "runtime/queues/queue_state.hpp"
#include "runtime/text.hpp"

namespace dc {

using detail::GraphState;
using detail::Internals;

namespace {

Event run_graph(const Queue& queue, const Graph& graph, const GraphRunOptions& options, GraphProfile* profile) {
  GraphState& recorded = GraphState::of(graph);
  auto& state = static_cast<detail::QueueState&>(Internals::state(queue));
  if (state.device() != recorded.device()) {
    const std::string& own = state.device()->info.id;
    const std::string& other = recorded.device()->info.id;
    throw ArgumentError{detail::text("run: ", recorded.label(), " is for ", other,
                                     own == other ? " of another runtime" : "", ", but the queue is of ", own,
                                     "; record a graph for each device")};
  }
  const GraphState::Prepared prepared = recorded.prepare(options);
  return replay(recorded, *prepared.program, state, prepared.changes, options.stop, profile);
}

}  // namespace

Graph::Graph(const Device& device, GraphOptions options)
    : Recorder(std::make_shared<GraphState>(Internals::state(device).shared_from_this(), std::move(options))) {}

void Graph::order(const Event& first, const Event& then) const {
  GraphState& state = GraphState::of(*this);
  state.order(state.nodes_of(first, "order"), state.nodes_of(then, "order"));
}

Event Graph::named(const Event& nodes, std::string_view name) const {
  GraphState& state = GraphState::of(*this);
  state.rename(state.nodes_of(nodes, "name"), name);
  return nodes;
}

NodeId Graph::node(const Event& nodes) const { return GraphState::of(*this).nodes_of(nodes, "node").end - 1; }

NodeId Graph::size() const { return GraphState::of(*this).size(); }

GraphPlan Graph::build(const std::stop_token& stop) const { return GraphState::of(*this).build(stop)->description; }

detail::Region Graph::allocate(Index count, std::size_t element_size) const {
  return GraphState::of(*this).temporary(detail::byte_count("temporary", count, element_size), true);
}

Event Graph::since(NodeId first) const { return GraphState::of(*this).since(first, false); }

Event Queue::run(const Graph& graph) const { return run(graph, {}); }

Event Queue::run(const Graph& graph, const GraphRunOptions& options) const {
  return run_graph(*this, graph, options, nullptr);
}

Future<void> Queue::run_async(const Graph& graph) const { return run_async(graph, {}); }

Future<void> Queue::run_async(const Graph& graph, const GraphRunOptions& options) const {
  const detail::Log& log = GraphState::of(graph).device()->health->log;
  return detail::future_of<void>(detail::start_open_future(log, [queue = *this, graph, options] {
    const Event done = queue.run(graph, options);
    if (detail::QueueState* on = Internals::queue(done)) on->try_settle(Internals::sequence(done));
    // Only a future that is asked takes a trap away from the next wait.
    return [future = done.future()] {
      future.get();
      return nullptr;
    };
  }));
}

GraphProfile Queue::profile(const Graph& graph) const { return profile(graph, {}); }

GraphProfile Queue::profile(const Graph& graph, const GraphRunOptions& options) const {
  GraphProfile profile;
  run_graph(*this, graph, options, &profile);
  return profile;
}

}  // namespace dc
