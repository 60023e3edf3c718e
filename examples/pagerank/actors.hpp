#pragma once

#include <dotcompute/dotcompute.hpp>
#include <vector>

#include "edge_list.hpp"

namespace pagerank {

struct Result {
  std::vector<double> ranks;
  int rounds = 0;
  std::uint64_t messages = 0;
  dc::Milliseconds time{};  ///< From the first message to the verdict.
};

Result rank_with_actors(const dc::Runtime& runtime, const dc::Device& device, const EdgeList& graph);

}  // namespace pagerank
