/// Where everything of a system lies in its two memories. See <dotcompute/kernel/ring_layout.hpp>.
#pragma once

#include <dotcompute/kernel/ring_layout.hpp>

#include <span>
#include <vector>

#include "ring/topology.hpp"

namespace dc::detail::ring {

/// So many items may poll the host's memory for one kernel.
inline constexpr Word kMostInlets = 256;

/// Words of the window, by their indices there.
struct Stretch {
  Word begin = 0;
  Word end = 0;
};

struct Layout {
  /// Throws `ArgumentError` for an outbox that leads nowhere, and for a system that is too large.
  explicit Layout(const Topology& topology);

  /// Sets the heads of a window that is all zeros.
  void start_window(Word* window) const;
  /// The host's queues for a kernel. Their `count` is 0 if it has no sender.
  const Queues& from_host(std::size_t actor) const {
    return (plans[actor].flags & kDirect) != 0 ? plans[actor].inbox : plans[actor].inlets;
  }

  std::vector<Plan> plans;      ///< For each kernel, without its items and what changes from launch to launch.
  std::vector<Queues> outlets;  ///< For each receiver.

  /// The start of the arena as it is at first: all that says how the system stands. Rooms and slots follow, as zeros.
  std::vector<Word> books;
  Place pulse = 0;
  Word summary_words = 0;  ///< The start of the books, which has the pulse and the tails of the outlets.
  Place halts = 0;
  Word arena_words = 0;

  Stretch outlet_heads, inlet_heads;
  Word window_words = 0;
};

inline Word index_of(Place place) { return place & ~kInWindow; }

}  // namespace dc::detail::ring
