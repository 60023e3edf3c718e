#include "actors.hpp"

#include <algorithm>
#include <bit>
#include <chrono>
#include <span>

#include "lanes.hpp"
#include "pagerank_kernels.dc.hpp"

namespace pagerank {
namespace {

/// How many messages each aggregator gets in a round.
std::vector<int> count_messages(std::span<const Edge> edges, int lanes) {
  std::vector<int> expected(lanes, 1);
  for (int lane = 0; lane < lanes; ++lane) {
    const std::size_t first = edges.size() * lane / lanes;
    const std::span own = edges.subspan(first, edges.size() * (lane + 1) / lanes - first);
    for (std::size_t i = 0; i < own.size(); ++i)
      expected[own[i].to % lanes] += i == 0 || own[i].to != own[i - 1].to ? 1 : 0;
  }
  return expected;
}

}  // namespace

Result rank_with_actors(const dc::Runtime& runtime, const dc::Device& device, const EdgeList& graph) {
  const auto nodes = static_cast<int>(graph.ids.size());
  const int lanes = lanes_for(device.info(), graph.edges.size());
  const int team = 1 << (std::bit_width(static_cast<unsigned>(lanes)) / 2);
  const int most_nodes = (nodes + lanes - 1) / lanes;

  std::vector<Edge> edges;
  std::vector<int> degrees(nodes);
  for (const EdgeList::Edge& edge : graph.edges) {
    edges.push_back({edge.from, edge.to});
    ++degrees[edge.from];
  }
  std::ranges::stable_sort(edges, {}, &Edge::to);
  const std::vector<int> expected = count_messages(edges, lanes);
  const Rank even = kWhole / nodes;
  std::vector<Rank> first_shares(2 * degrees.size());
  std::ranges::transform(degrees, first_shares.begin(), [&](int degree) { return even / std::max(degree, 1); });
  auto ranks = runtime.buffer<Rank>(std::vector<Rank>(nodes, even));
  auto shares = runtime.buffer<Rank>(first_shares);
  auto sums = runtime.buffer<Rank>(dc::Index{lanes} * most_nodes);
  auto parts = runtime.buffer<Aggregate>(2 * lanes / team);

  const dc::RingSystem rings{device};
  rings.launch("sender", kernels::pagerank::send_contributions, {.lanes = lanes, .capacity = 1},
               runtime.buffer<Edge>(edges), shares.view(2, nodes));
  rings.launch("aggregator", kernels::pagerank::aggregate_ranks, {.lanes = lanes}, runtime.buffer<int>(expected),
               runtime.buffer<int>(degrees), sums.view(lanes, most_nodes), ranks, shares.view(2, nodes));
  rings.launch("checker", kernels::pagerank::check_convergence, {.lanes = lanes / team, .max_sends = team},
               parts.view(2, lanes / team), team, nodes);
  rings.connect("sender", "aggregator");
  rings.connect("aggregator", "checker");
  rings.connect("checker.rounds", "sender");
  const auto start = rings.sender<Round>("sender");
  const auto verdicts = rings.receiver<Verdict>("checker.verdicts");
  rings.activate();

  Result result;
  const auto began = std::chrono::steady_clock::now();
  start.broadcast({base_rank(even * std::ranges::count(degrees, 0), nodes), 0});
  result.rounds = verdicts.receive().value_or(Verdict{}).rounds;
  result.time = std::chrono::steady_clock::now() - began;
  rings.drain();
  for (const dc::RingStatus& actor : rings.status().kernels) result.messages += actor.processed;
  rings.terminate();
  for (const Rank rank : ranks.to_vector()) result.ranks.push_back(static_cast<double>(rank) / kWhole);
  return result;
}

}  // namespace pagerank
