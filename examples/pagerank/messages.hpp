#pragma once

namespace pagerank {

/// Ranks are whole numbers that add up to `kWhole`. Their sums are thus the same in any order and on any device.
using Rank = unsigned long long;
inline constexpr Rank kWhole = Rank{1} << 62U;

/// Times 0.85.
constexpr Rank damped(Rank rank) { return rank / 20 * 17; }

/// What every node gets without an edge: the jumps, and the rank of the nodes that have no way out.
constexpr Rank base_rank(Rank dangling, Rank nodes) { return (kWhole - damped(kWhole - dangling)) / nodes; }

/// The ranks are then within 6e-8 of their limit, in the sum over all nodes.
inline constexpr Rank kConverged = kWhole / 100'000'000;

struct Edge {
  int from;
  int to;
};

struct Round {
  Rank base;
  int number;
};

struct Contribution {
  Rank rank;
  int node;  ///< -1 for the round's base.
};

struct Aggregate {
  Rank change;
  Rank dangling;
};

struct Verdict {
  int rounds;
};

}  // namespace pagerank
