// pagerank EDGES [--device SPEC] [--out RANKS.tsv]: ranks the nodes of a graph with three ring kernels.
#include <cinttypes>

#include "actors.hpp"
#include "graph_program.hpp"
#include "system/decimal.hpp"

int main(int argc, char** argv) try {
  CLI::App app{"Writes the PageRank of each node, with a damping of 0.85. A repeated edge counts once.", "pagerank"};
  return run_graph_program(
      app, argc, argv, false, [](const dc::Runtime& runtime, const dc::Device& device, const EdgeList& graph) {
        const pagerank::Result result = pagerank::rank_with_actors(runtime, device, graph);
        std::fprintf(stderr, "pagerank: %zu nodes and %zu edges on %s: %d rounds, %" PRIu64 " messages, %.1f ms\n",
                     graph.ids.size(), graph.edges.size(), device.info().id.c_str(), result.rounds, result.messages,
                     result.time.count());
        std::vector<std::string> ranks(result.ranks.size());
        std::ranges::transform(result.ranks, ranks.begin(), [](double rank) { return dc::system::shortest(rank); });
        return ranks;
      });
} catch (const std::exception& error) {
  std::fprintf(stderr, "pagerank: %s\n", error.what());
  return 1;
}
