// shortest_paths EDGES --from ID [--device SPEC] [--out DISTANCES.tsv]: distances from one node, with two ring kernels.
#include <cmath>
#include <numeric>

#include "graph_program.hpp"
#include "kernels.dc.hpp"
#include "lanes.hpp"
#include "system/decimal.hpp"

namespace {

/// The unit of length is 2 to the minus this: as fine as lets all edges together fit 62 bits.
int unit_bits(const EdgeList& graph) {
  double total = 0;
  for (const EdgeList::Edge& edge : graph.edges) total += edge.weight;
  if (!std::isfinite(total)) throw std::runtime_error{"the weights are too large to add up"};
  const int bits = total == 0 ? 0 : 61 - std::ilogb(total);
  for (const EdgeList::Edge& edge : graph.edges) {
    const double units = std::ldexp(edge.weight, bits);
    if (std::abs(std::round(units) - units) <= units * 1e-6) continue;
    throw std::runtime_error{"the weight " + dc::system::shortest(edge.weight) +
                             " is too small beside the sum of all, " + dc::system::shortest(total) +
                             ", to keep six digits; round it, or lower the largest"};
  }
  return bits;
}

std::vector<std::string> find_distances(const dc::Runtime& runtime, const dc::Device& device, const EdgeList& graph,
                                        std::int64_t from) {
  const auto nodes = static_cast<int>(graph.ids.size());
  const auto start = static_cast<int>(std::ranges::find(graph.ids, from) - graph.ids.begin());
  if (start == nodes) throw std::runtime_error{"no edge starts or ends at node " + std::to_string(from)};
  const int bits = unit_bits(graph);
  std::vector<int> first_arcs(nodes + 1);
  std::vector<Arc> arcs;
  for (const EdgeList::Edge& edge : graph.edges) {
    arcs.push_back({std::llround(std::ldexp(edge.weight, bits)), edge.to});
    ++first_arcs[edge.from + 1];
  }
  std::partial_sum(first_arcs.begin(), first_arcs.end(), first_arcs.begin());
  auto distances = runtime.buffer<Length>(std::vector<Length>(nodes, kUnreached));

  const int lanes = lanes_for(device.info(), graph.edges.size());
  const dc::RingSystem rings{device};
  rings.launch("relax", kernels::relax, {.lanes = lanes}, distances, runtime.buffer<int>(nodes));
  rings.launch("expand", kernels::expand, {.lanes = lanes, .capacity = nodes / lanes + 1},
               runtime.buffer<int>(first_arcs), runtime.buffer<Arc>(arcs));
  rings.connect("relax", "expand");
  rings.connect("expand", "relax");
  const auto offers = rings.sender<Offer>("relax");
  rings.activate();
  offers.send_to(start, {0, start, false});
  rings.drain();
  rings.terminate();

  std::vector<std::string> texts;
  for (const Length distance : distances.to_vector()) {
    texts.push_back(distance == kUnreached ? "inf"
                                           : dc::system::rounded(std::ldexp(static_cast<double>(distance), -bits), 15));
  }
  return texts;
}

}  // namespace

int main(int argc, char** argv) try {
  CLI::App app{"Writes the distance to each node, or inf. A third column gives the edges' lengths.", "shortest_paths"};
  std::int64_t from = 0;
  app.add_option("--from", from, "The id of the node to start at")->required();
  return run_graph_program(app, argc, argv, true,
                           [&](const dc::Runtime& runtime, const dc::Device& device, const EdgeList& graph) {
                             return find_distances(runtime, device, graph, from);
                           });
} catch (const std::exception& error) {
  std::fprintf(stderr, "shortest_paths: %s\n", error.what());
  return 1;
}
