// PageRank as three actors in a ring: sender -> aggregator -> checker -> sender.
#include <dotcompute/ring_kernel.hpp>

#include "messages.hpp"

namespace pagerank {

/// The edges are sorted by their ends. Each lane has an equal part, and sends one message for each end in it.
/// `shares` has a node's rank over its degree; in row 0 for even rounds, and in row 1 for odd ones.
DC_KERNEL void send_contributions(dc::Ring ring, dc::Message<Round> round, dc::Outbox<Contribution> contributions,
                                  dc::Span<const Edge> edges, dc::Span2D<const Rank> shares) {
  const dc::Index end = edges.size() * (ring.lane() + 1) / ring.lanes();
  dc::Index next = ring.resume_point();
  if (!ring.resumed()) {
    contributions.send_to(ring.lane(), {round->base, -1});
    next = edges.size() * ring.lane() / ring.lanes();
  }
  while (next < end) {
    if (ring.room() == 0) return ring.suspend(next);
    Contribution sum{0, edges[next].to};
    for (; next < end && edges[next].to == sum.node; ++next) sum.rank += shares(round->number % 2, edges[next].from);
    contributions.send_to(sum.node, sum);
  }
}

struct Gathering {
  Rank base = 0;
  int received = 0;
  int round = 0;
};

/// Each lane owns the nodes that are its keys, and knows how many messages a round brings it. It keeps their sums in a
/// row.
DC_KERNEL void aggregate_ranks(dc::Ring ring, dc::Message<Contribution> contribution, dc::State<Gathering> state,
                               dc::Outbox<Aggregate> aggregates, dc::Span<const int> expected,
                               dc::Span<const int> degrees, dc::Span2D<Rank> sums, dc::Span<Rank> ranks,
                               dc::Span2D<Rank> shares) {
  const dc::Span<Rank> own = sums.row(ring.lane());
  if (contribution->node < 0) {
    state->base = contribution->rank;
  } else {
    own[contribution->node / static_cast<int>(ring.lanes())] += contribution->rank;
  }
  if (++state->received < expected[ring.lane()]) return;

  state->received = 0;
  ++state->round;
  Aggregate result{0, 0};
  for (dc::Index i = 0, node = ring.lane(); node < ranks.size(); ++i, node += ring.lanes()) {
    const Rank rank = state->base + damped(own[i]);
    result.change += dc::max(rank, ranks[node]) - dc::min(rank, ranks[node]);
    result.dangling += degrees[node] == 0 ? rank : 0;
    own[i] = 0;
    ranks[node] = rank;
    shares(state->round % 2, node) = rank / dc::max(degrees[node], 1);
  }
  aggregates.send_to(ring.lane(), result);
}

struct Checking {
  Aggregate sum{0, 0};
  int received = 0;
  int rounds = 0;
};

/// Each lane adds up the results of `team` aggregators. The lanes then meet, and each starts `team` senders again.
DC_KERNEL void check_convergence(dc::Ring ring, dc::Message<Aggregate> aggregate, dc::State<Checking> state,
                                 dc::Barrier all, dc::Outbox<Round> rounds, dc::Outbox<Verdict> verdicts,
                                 dc::Span2D<Aggregate> parts, int team, int nodes) {
  if (!ring.resumed()) {
    state->sum = {state->sum.change + aggregate->change, state->sum.dangling + aggregate->dangling};
    if (++state->received < team) return;
    parts(++state->rounds % 2, ring.lane()) = state->sum;
    *state = {.rounds = state->rounds};
    return all.wait();
  }
  Aggregate total{0, 0};
  for (const Aggregate& part : parts.row(state->rounds % 2))
    total = {total.change + part.change, total.dangling + part.dangling};
  if (total.change >= kConverged) {
    const Round next{base_rank(total.dangling, nodes), state->rounds};
    for (int i = 0; i < team; ++i) rounds.send_to(ring.lane() * team + i, next);
  } else if (ring.lane() == 0) {
    verdicts.send({state->rounds});
  }
}

}  // namespace pagerank
