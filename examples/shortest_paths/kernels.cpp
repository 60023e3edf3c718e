// Shortest paths without rounds: offers go around until none is an improvement, and the system falls quiet.
#include <dotcompute/ring_kernel.hpp>

#include "messages.hpp"

/// Each lane owns the nodes that are its keys. It has at most one visit under way for each, so it never waits for room,
/// and the cycle of the two kernels cannot lock.
DC_KERNEL void relax(dc::Message<Offer> offer, dc::Outbox<Visit> visits, dc::Span<Length> distances,
                     dc::Span<int> is_visited) {
  const int node = offer->node;
  Length& best = distances[node];
  if (offer->is_receipt) {
    is_visited[node] = best < offer->distance ? 1 : 0;
    if (is_visited[node] != 0) visits.send_to(node, {best, node});
  } else if (offer->distance < best) {
    best = offer->distance;
    if (is_visited[node] == 0) visits.send_to(node, {best, node});
    is_visited[node] = 1;
  }
}

DC_KERNEL void expand(dc::Ring ring, dc::Message<Visit> visit, dc::Outbox<Offer> offers, dc::Span<const int> first_arcs,
                      dc::Span<const Arc> arcs) {
  for (dc::Index i = ring.resumed() ? ring.resume_point() : first_arcs[visit->node]; i < first_arcs[visit->node + 1];
       ++i) {
    if (ring.room() == 1) return ring.suspend(i);
    offers.send_to(arcs[i].to, {visit->distance + arcs[i].length, arcs[i].to, false});
  }
  offers.send_to(visit->node, {visit->distance, visit->node, true});
}
