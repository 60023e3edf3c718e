/// Writes the values of the rows that a job keeps, in their order, and how many there are.
#pragma once

#include "chain.hpp"
#include "jobs.hpp"

namespace dc::library {

/// A group has one tile. The passes are those of `scan_tiles`, over how many rows each tile keeps.
template <class Job, bool Chained, class... Parameters>
DC_KERNEL DC_GROUP_SIZE(kGroup) void select_tiles(Context ctx, Span<const Index> count, Index capacity,
                                                  Out<Index> totals, Span<const Index> prefixes, Span<uint64> chain,
                                                  Out<typename Job::Value> selected, Out<Index> selected_count,
                                                  Parameters... parameters) {
  using Value = typename Job::Value;
  constexpr int kItems = select_items(sizeof(Value), Job::kBatch);
  constexpr Index kTile = kItems * kGroup;
  const Job job{parameters...};
  const Index rows = rows_in(count, capacity);
  const Index first = ctx.group_id.x * kTile;
  if (first >= rows) {
    if (ctx.global_id.x == 0 && totals.empty()) selected_count[0] = 0;
    return;
  }

  const Index own = first + ctx.subgroup_id * kItems * kLanes + ctx.lane;
  Value values[kItems];
  uint32 kept = 0;
  const auto hold = [&](int i, const Value& value, bool keep) {
    values[i] = value;
    kept |= keep ? 1U << i : 0;
  };
  if (first + kTile <= rows) {
    each_row<kItems>(job, [&](int i) { return own + i * kLanes; }, hold);
  } else {
    const auto left = static_cast<int>(rows - own);
    DC_UNROLL
    for (int i = 0; i < kItems; ++i) {
      bool keep = i * kLanes < left;
      const Value value = keep ? job(own + i * kLanes, keep) : Value{};
      hold(i, value, keep);
    }
  }

  DC_SHARED int subgroups[kSubgroups];
  const int in_subgroup = subgroup_sum(popcount(kept));
  if (ctx.lane == 0) subgroups[ctx.subgroup_id] = in_subgroup;
  ctx.barrier();
  int place = 0;
  int total = 0;
  DC_UNROLL
  for (int i = 0; i < kSubgroups; ++i) {
    if (i == ctx.subgroup_id) place = total;
    total += subgroups[i];
  }

  if (!Chained && !totals.empty()) {
    if (ctx.local_id.x == 0) totals[ctx.group_id.x] = total;
    return;
  }

  // Values are packed in shared memory, so that neighbours write neighbours.
  DC_SHARED Value tile[kItems > 1 ? kTile : 1];
  DC_UNROLL
  for (int i = 0; i < kItems; ++i) {
    const bool drop = (kept & 1U << i) == 0;
    const uint32 keepers = ~subgroup_ballot(drop);
    if (kItems > 1 && !drop) tile[place + popcount(keepers & lanes_below(ctx))] = values[i];
    place += popcount(kItems > 1 ? keepers : keepers & lanes_below(ctx));
  }
  Index before = 0;
  if constexpr (Chained) {
    before = chained_prefix(ctx, Sum<Index, Index>{}, chain, total);
  } else {
    if (ctx.group_id.x > 0) before = prefixes[ctx.group_id.x - 1];
    ctx.barrier();
  }
  if (ctx.local_id.x == 0 && first + kTile >= rows) selected_count[0] = before + total;
  if constexpr (kItems > 1) {
    for (int at = static_cast<int>(ctx.local_id.x); at < total; at += kGroup) selected[before + at] = tile[at];
  } else if (kept != 0) {
    selected[before + place] = values[0];
  }
}

/// The first pass on a CPU: a subgroup leaves a bit for each of `kChunk` rows, and counts those that are set.
template <class Job, class... Parameters>
DC_KERNEL DC_GROUP_SIZE(kLanes) void mark_chunks(Context ctx, Span<const Index> count, Index capacity,
                                                 Out<uint32> marks, Out<Index> totals, Parameters... parameters) {
  const Job job{parameters...};
  Index first = ctx.group_id.y * kChunk;
  const Index end = min(first + kChunk, rows_in(count, capacity));
  int total = 0;
  const auto mark = [&](bool keep) {
    if (keep) job(first + ctx.lane, keep);
    const uint32 keepers = subgroup_ballot(keep);
    if (ctx.lane == 0) marks[first >> 5] = keepers;
    total += popcount(keepers);
  };
  for (; first + kLanes <= end; first += kLanes) mark(true);
  if (first < end) mark(first + ctx.lane < end);
  if (ctx.lane == 0) totals[ctx.group_id.y] = total;
}

/// The second: an item computes the values of a chunk's marked rows alone.
template <class Job, class... Parameters>
DC_KERNEL DC_VECTOR_WIDTH(1) void select_marked(Context ctx, Span<const uint32> marks, Span<const Index> prefixes,
                                                Out<typename Job::Value> selected, Out<Index> selected_count,
                                                Parameters... parameters) {
  const Job job{parameters...};
  const Index chunk = ctx.global_id.y;
  Index place = chunk > 0 ? prefixes[chunk - 1] : 0;
  const Index end = prefixes[chunk];
  if (chunk + 1 == prefixes.size()) selected_count[0] = end;
  for (Index word = chunk * (kChunk / kLanes); place < end; ++word) {
    for (uint32 keepers = marks[word]; keepers != 0; keepers &= keepers - 1) {
      bool keep = true;
      selected[place++] = job(word * kLanes + countr_zero(keepers), keep);
    }
  }
}

}  // namespace dc::library
