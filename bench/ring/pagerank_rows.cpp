#include <algorithm>
#include <cmath>
#include <numeric>
#include <random>

#include "actors.hpp"
#include "kernels.dc.hpp"
#include "rows.hpp"

namespace bench {
namespace {

/// A million different edges among 2^17 nodes, whose degrees are skewed at both ends.
EdgeList skewed_graph() {
  constexpr int kNodes = 1 << 17;
  constexpr std::size_t kEdges = 1'000'000;
  std::mt19937 random{1};
  std::vector<int> names(kNodes);
  std::iota(names.begin(), names.end(), 0);
  EdgeList graph{{names.begin(), names.end()}, {}, {}};
  std::ranges::shuffle(names, random);
  const auto pick = [&] {
    return names[static_cast<int>(std::pow(static_cast<double>(random()) / 0x1p32, 2.0) * kNodes)];
  };
  while (graph.edges.size() < kEdges) {
    while (graph.edges.size() < kEdges) graph.edges.push_back({pick(), pick(), 1});
    std::ranges::sort(graph.edges);
    graph.edges.erase(std::ranges::unique(graph.edges).begin(), graph.edges.end());
  }
  return graph;
}

/// A launch for each round, after which the host reads whether to go on.
pagerank::Result rank_with_launches(const dc::Queue& queue, const EdgeList& graph) {
  const auto nodes = static_cast<int>(graph.ids.size());
  std::vector<EdgeList::Edge> edges = graph.edges;
  std::ranges::stable_sort(edges, {}, &EdgeList::Edge::to);
  std::vector<int> firsts(nodes + 1), sources, degrees(nodes);
  for (const EdgeList::Edge& edge : edges) {
    ++firsts[edge.to + 1];
    ++degrees[edge.from];
    sources.push_back(edge.from);
  }
  std::partial_sum(firsts.begin(), firsts.end(), firsts.begin());
  std::vector<double> first_shares(nodes);
  std::ranges::transform(degrees, first_shares.begin(), [&](int degree) { return 1.0 / nodes / std::max(degree, 1); });
  const std::array arrays{queue.buffer(firsts), queue.buffer(sources), queue.buffer(degrees)};
  std::array shares{queue.buffer(first_shares), queue.buffer(first_shares)};
  auto ranks = queue.buffer(std::vector<double>(nodes, 1.0 / nodes));
  auto totals = queue.buffer<double>(2);
  queue.wait();

  pagerank::Result result;
  std::vector<double> read{1, static_cast<double>(std::ranges::count(degrees, 0)) / nodes};
  result.time = std::chrono::duration<double>{seconds_each(1, [&] {
    for (; read[0] >= 1e-8; ++result.rounds) {
      dc::fill(queue, totals, 0.0);
      queue.launch(kernels::pull_ranks, dc::Grid{nodes}.group(256).round_up(), arrays[0], arrays[1], arrays[2],
                   shares[result.rounds % 2], shares[1 - result.rounds % 2], ranks, totals,
                   (0.15 + 0.85 * read[1]) / nodes);
      read = totals.to_vector();
    }
  })};
  result.ranks = ranks.to_vector();
  return result;
}

}  // namespace

void million_edges(const std::string& spec) {
  const dc::Runtime runtime;
  const dc::Queue queue = find_device(runtime, spec).queue();
  const EdgeList graph = skewed_graph();
  pagerank::Result ours;
  pagerank::Result plain;
  const std::vector<double> times = medians(
      5, {[&] { return (ours = pagerank::rank_with_actors(runtime, queue.device(), graph)).time.count() / 1e3; },
          [&] { return (plain = rank_with_launches(queue, graph)).time.count() / 1e3; }});
  double distance = 0;
  for (std::size_t node = 0; node < ours.ranks.size(); ++node)
    distance += std::abs(ours.ranks[node] - plain.ranks[node]);
  require(distance < 1e-7, "PageRank");
  print({spec + ": PageRank, 10^6 edges, " + std::to_string(ours.rounds) + " rounds",
         kMilliseconds,
         {},
         times[0],
         times[1],
         "a loop of plain launches"});
  print({spec + ": its messages, in millions", kCount, {}, static_cast<double>(ours.messages) / 1e6});
}

}  // namespace bench
