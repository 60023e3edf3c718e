#pragma once

#include <dotcompute/plugin_extensions.h>

#include <cstdint>
#include <span>
#include <vector>

#include "cuda/device.hpp"

namespace dc::cuda {

/// An instantiated CUDA graph.
class Graph {
 public:
  Graph(Device& device, std::span<const dc_graph_node> nodes);
  Graph(const Graph&) = delete;
  Graph& operator=(const Graph&) = delete;
  ~Graph();

  void update(std::uint32_t index, const dc_graph_node& node);
  /// The context must be current.
  void launch(Stream stream) const;

 private:
  explicit Graph(Device& device) : device_(device) {}

  void add(const dc_graph_node& node);

  Device& device_;
  GraphHandle graph_ = nullptr;  ///< Kept, since an update names its nodes.
  GraphInstance instance_ = nullptr;
  std::vector<std::vector<GraphNode>> nodes_;  ///< For each of ours. A launch in pieces is a chain of several.
};

}  // namespace dc::cuda
