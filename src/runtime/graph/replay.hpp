#pragma once

#include <dotcompute/graph_plan.hpp>

#include <stop_token>

#include "runtime/graph/changes.hpp"
#include "runtime/graph/program.hpp"

namespace dc::detail {

class GraphState;

/// Gives a program's steps to `queue` and to queues beside it, and returns an event of `queue` for all of them. With a
/// `profile` it also waits, and fills that in.
Event replay(const GraphState& graph, GraphProgram& program, QueueState& queue, const Changes& changes,
             const std::stop_token& stop, GraphProfile* profile);

}  // namespace dc::detail
