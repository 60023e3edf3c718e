#include <dotcompute/ring_kernel.hpp>

#include "messages.hpp"

DC_KERNEL void echo(dc::Message<Packet> in, dc::Outbox<Packet> out) {
  out.send({in->number + 1, {in->payload[0], in->payload[1], in->payload[2]}});
}

/// Passes a packet on until its number is used up, under a key that changes with each hop.
DC_KERNEL void bounce(dc::Message<Packet> in, dc::Outbox<Packet> out, dc::Outbox<Packet> done) {
  const Packet next{in->number - 1, {in->payload[0], in->payload[1], in->payload[2]}};
  in->number == 0 ? done.send(*in) : out.send_to(in->number * 7, next);
}

DC_KERNEL void meet(dc::Ring ring, dc::Message<Packet> in, dc::Barrier all, dc::Outbox<Packet> done) {
  if (ring.resume_point() < in->number) return all.wait(ring.resume_point() + 1);
  if (ring.lane() == 0) done.send(*in);
}

/// Sends so many packets, under keys that scatter.
DC_KERNEL void pour(dc::Ring ring, dc::Message<unsigned> count, dc::Outbox<Packet> out) {
  const auto lane = static_cast<unsigned>(ring.lane());
  for (auto i = static_cast<unsigned>(ring.resume_point()); i < *count; ++i) {
    if (ring.room() == 0) return ring.suspend(i);
    out.send_to((i + lane * 7919) * 0x9E3779B1U >> 8U, {i, {lane, 1, 2}});
  }
}

DC_KERNEL void absorb(dc::Message<Packet> in, dc::State<Checksum> seen) {
  ++seen->count;
  seen->sum += in->number + in->payload[2];
}

DC_KERNEL void touch(dc::Span<unsigned> value) { ++value[0]; }

/// A round of PageRank the plain way: each node adds up what its incoming edges bring.
DC_KERNEL DC_GROUP_SIZE(256) void pull_ranks(dc::Context ctx, dc::Span<const int> firsts, dc::Span<const int> sources,
                                             dc::Span<const int> degrees, dc::Span<const double> shares,
                                             dc::Span<double> next_shares, dc::Span<double> ranks,
                                             dc::Span<double> totals, double base) {
  const dc::Index node = ctx.global_id.x;
  double change = 0;
  double dangling = 0;
  if (node < ranks.size()) {
    double sum = 0;
    for (int i = firsts[node]; i < firsts[node + 1]; ++i) sum += shares[sources[i]];
    const double rank = base + 0.85 * sum;
    change = dc::fabs(rank - ranks[node]);
    dangling = degrees[node] == 0 ? rank : 0;
    ranks[node] = rank;
    next_shares[node] = rank / dc::max(degrees[node], 1);
  }
  change = dc::group_sum(ctx, change);
  dangling = dc::group_sum(ctx, dangling);
  if (ctx.local_index != 0) return;
  dc::atomic_add(totals[0], change);
  dc::atomic_add(totals[1], dangling);
}
