#pragma once

#include <map>
#include <set>
#include <vector>

#include "pipeline/validation.hpp"

namespace dc::detail {

/// A valid pipeline, cut into the tasks that are the nodes of each run's graph.
struct PipelineLayout {
  /// A host stage, or the recorded stages that may share a graph.
  struct Task {
    std::vector<std::size_t> stages;
    std::vector<std::size_t> after;  ///< Earlier tasks.
  };

  PipelineLayout(PipelineDefinition declared, CheckedPipeline found, const PipelineOptions& options);

  const PipelineDefinition definition;
  const CheckedPipeline checked;
  std::vector<Task> tasks;
  std::vector<std::size_t> task_of;  ///< For each stage.
  /// For each port, the tasks that read it, with one more if it is an output.
  std::map<std::string, std::set<std::size_t>> readers;
};

}  // namespace dc::detail
