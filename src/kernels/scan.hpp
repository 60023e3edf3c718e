/// Scans. Rows are combined in their order, so the operator need not commute.
#pragma once

#include "chain.hpp"
#include "jobs.hpp"

namespace dc::library {

/// Makes `before` follow the initial value, which only an exclusive scan has.
template <class Job>
typename Job::Value after_initial(const Job& job, bool exclusive, typename Job::Result initial,
                                  typename Job::Value before) {
  return exclusive ? job.combine(static_cast<typename Job::Value>(initial), before) : before;
}

/// Calls `visit(place)` for each of an item's places in a tile that lies below `rows`, and `pad(place)` for the others.
template <int Items, class Visit, class Pad>
void each_place(const Context& ctx, Index rows, const Visit& visit, const Pad& pad) {
  const auto own = static_cast<int>(ctx.local_id.x);
  if (rows >= Items * kGroup) {
    DC_UNROLL
    for (int i = 0; i < Items; ++i) visit(own + i * kGroup);
  } else {
    DC_ROLLED
    for (int place = own; place < Items * kGroup; place += kGroup) place < rows ? visit(place) : pad(place);
  }
}

/// What lies before an item in its group. The first item also gets the group's `total`.
template <class Job>
typename Job::Value prefix_in_group(const Context& ctx, const Job& job, typename Job::Value own,
                                    typename Job::Value& total) {
  using Value = typename Job::Value;
  DC_SHARED Value subgroups[kSubgroups];
  DC_UNROLL
  for (int distance = 1; distance < kLanes; distance *= 2) {
    const Value more = job.combine(subgroup_shuffle_up(own, distance), own);
    if (ctx.lane >= distance) own = more;
  }
  const Value below = subgroup_shuffle_up(own, 1);
  if (ctx.lane == kLanes - 1) subgroups[ctx.subgroup_id] = own;
  ctx.barrier();
  Value before = job.identity();
  total = subgroups[0];
  DC_UNROLL
  for (int i = 1; i < kSubgroups; ++i) {
    if (i == ctx.subgroup_id) before = total;
    total = job.combine(total, subgroups[i]);
  }
  return ctx.lane == 0 ? before : job.combine(before, below);
}

/// A group scans one tile, of the rows into `results`, or of `earlier` in place if that is not empty.
///
/// If `Chained`, one launch does it all. Otherwise a launch with `totals` leaves only each tile's total there, and
/// one with `prefixes`, their inclusive scan, writes the results.
template <class Job, bool Chained, class... Parameters>
DC_KERNEL DC_GROUP_SIZE(kGroup) void scan_tiles(Context ctx, Span<const Index> count, Index capacity, bool exclusive,
                                                typename Job::Result initial, Span<typename Job::Value> earlier,
                                                Out<typename Job::Value> totals,
                                                Span<const typename Job::Value> prefixes, Span<uint64> chain,
                                                Out<typename Job::Result> results, Parameters... parameters) {
  using Value = typename Job::Value;
  constexpr int kItems = scan_items(sizeof(Value));
  const Job job{parameters...};
  const bool is_inner = !Chained && !earlier.empty();
  const Index first = ctx.group_id.x * kItems * kGroup;
  const Index rows = (is_inner ? earlier.size() : rows_in(count, capacity)) - first;
  if (rows <= 0) return;

  // Neighbours move neighbouring rows, and then each item works on a run of them.
  DC_SHARED Value shared_tile[kItems > 1 ? kItems * kGroup : 1];
  Value only;
  const auto tile = [&](int place) -> Value& {
    if constexpr (kItems > 1) {
      return shared_tile[place];
    } else {
      return only;
    }
  };
  each_place<kItems>(
      ctx, rows, [&](int place) { tile(place) = is_inner ? earlier[first + place] : contribution(job, first + place); },
      [&](int place) { tile(place) = job.identity(); });
  ctx.barrier();
  const int run = static_cast<int>(ctx.local_id.x) * kItems;
  Value own = tile(run);
  DC_UNROLL
  for (int i = 1; i < kItems; ++i) own = job.combine(own, tile(run + i));
  Value total;
  Value running = prefix_in_group(ctx, job, own, total);

  Value before = job.identity();
  if constexpr (Chained) {
    if (ctx.group_count.x > 1) before = chained_prefix(ctx, job, chain, total);
  } else if (!totals.empty()) {
    if (ctx.local_id.x == 0) totals[ctx.group_id.x] = total;
    return;
  } else if (ctx.group_id.x > 0) {
    before = prefixes[ctx.group_id.x - 1];
  }
  before = after_initial(job, exclusive, initial, before);
  DC_UNROLL
  for (int i = 0; i < kItems; ++i) {
    const Value next = job.combine(running, tile(run + i));
    tile(run + i) = job.combine(before, exclusive ? running : next);
    running = next;
  }
  ctx.barrier();
  each_place<kItems>(
      ctx, rows,
      [&](int place) {
        if (is_inner) {
          earlier[first + place] = tile(place);
        } else {
          results[first + place] = job.finish(tile(place));
        }
      },
      [](int /*place*/) {});
}

/// Scans from `row` to `end`, and returns the total. Short runs are combined first, which keeps sums accurate.
template <class Job, class Read, class Write>
typename Job::Value scan_run(const Job& job, Index row, Index end, typename Job::Value before, const Read& read,
                             const Write& write) {
  using Value = typename Job::Value;
  constexpr int kRun = sizeof(Value) <= 16 ? 8 : 1;
  constexpr int kLongRun = 256;
  Value total = job.identity();
  while (row < end) {
    const Value start = job.combine(before, total);
    Value running = job.identity();
    const auto step = [&](Index at, Value& own, const Value& base) {
      const Value next = job.combine(own, read(at));
      write(at, base, own, next);
      own = next;
    };
    const Index stop = min(row + kLongRun, end);
    for (; kRun > 1 && row + kRun <= stop; row += kRun) {
      const Value base = job.combine(start, running);
      Value own = job.identity();
      DC_UNROLL
      for (int i = 0; i < kRun; ++i) step(row + i, own, base);
      running = job.combine(running, own);
    }
    for (; row < stop; ++row) step(row, running, start);
    total = job.combine(total, running);
  }
  return total;
}

/// As `scan_tiles` without a chain, for a CPU: an item scans `kChunk` rows.
template <class Job, class... Parameters>
DC_KERNEL DC_VECTOR_WIDTH(1) void scan_chunks(Context ctx, Span<const Index> count, Index capacity, bool exclusive,
                                              typename Job::Result initial, Span<typename Job::Value> earlier,
                                              Out<typename Job::Value> totals, Span<const typename Job::Value> prefixes,
                                              Span<uint64> /*chain*/, Out<typename Job::Result> results,
                                              Parameters... parameters) {
  using Value = typename Job::Value;
  const Job job{parameters...};
  const Index chunk = ctx.global_id.y;
  const Index first = chunk * kChunk;
  const Index end = min(first + kChunk, earlier.empty() ? rows_in(count, capacity) : earlier.size());
  if (first >= end) return;
  const auto read = [&](Index row) { return contribution(job, row); };
  const Value before =
      after_initial(job, exclusive, initial, chunk > 0 && totals.empty() ? prefixes[chunk - 1] : job.identity());
  const auto run = [&](const auto& from, const auto& write) { return scan_run(job, first, end, before, from, write); };
  using Part = const Value&;

  if (!earlier.empty() || !totals.empty()) {
    const Value total = run([&](Index row) { return earlier.empty() ? read(row) : earlier[row]; },
                            [&](Index row, Part base, Part /*below*/, Part own) {
                              if (totals.empty()) earlier[row] = job.combine(base, own);
                            });
    if (!totals.empty()) totals[chunk] = total;
  } else if (exclusive) {
    run(read, [&](Index row, Part base, Part below, Part) { results[row] = job.finish(job.combine(base, below)); });
  } else {
    run(read, [&](Index row, Part base, Part, Part own) { results[row] = job.finish(job.combine(base, own)); });
  }
}

}  // namespace dc::library
