/// The `k` lowest keys, in one pass. A job's values are `Key`s whose last word is the row, so no two are equal.
///
/// A group gathers the keys that beat its k-th best so far, and sorts them only when it runs out of room. In random
/// order, that is once for each tenfold of rows. Tiles are visited out of order, so that sorted rows do no worse.
#pragma once

#include "jobs.hpp"

namespace dc::library {

/// A bitonic sort by the whole group, which ends with a barrier. `count` is a power of two.
template <class Value>
void sort_candidates(const Context& ctx, Value* candidates, int count) {
  DC_ROLLED
  for (int run = 2; run <= count; run *= 2) {
    DC_ROLLED
    for (int distance = run / 2; distance > 0; distance /= 2) {
      DC_ROLLED
      for (int pair = static_cast<int>(ctx.local_id.x); pair < count / 2; pair += kGroup) {
        const int lower = 2 * pair - (pair & (distance - 1));
        const Value a = candidates[lower];
        const Value b = candidates[lower + distance];
        if ((b < a) == ((lower & run) == 0)) {
          candidates[lower] = b;
          candidates[lower + distance] = a;
        }
      }
      ctx.barrier();
    }
  }
}

/// Each group takes `steps` tiles of the rows, or of `earlier` if that is not empty. `stride` has no factor in common
/// with `steps`. It leaves its best in `kept`, filled up with ones; or if that is empty, their rows in `best_rows`.
template <class Job, class... Parameters>
DC_KERNEL DC_GROUP_SIZE(kGroup) void top_k(Context ctx, Span<const Index> count, Index capacity, int k, int steps,
                                           int stride, Span<const typename Job::Value> earlier,
                                           Out<typename Job::Value> kept, Out<uint32> best_rows, Out<Index> best_count,
                                           Parameters... parameters) {
  using Value = typename Job::Value;
  constexpr int kWords = sizeof(Value) / sizeof(uint32);
  constexpr int kItems = Job::kBatch;
  const Job job{parameters...};
  const auto own = static_cast<int>(ctx.local_id.x);
  const Index rows = earlier.empty() ? rows_in(count, capacity) : earlier.size();
  DC_SHARED Value candidates[kCandidates];
  DC_SHARED int held;
  if (own == 0) held = 0;
  ctx.barrier();

  Value worst;
  DC_UNROLL
  for (uint32& word : worst.words) word = ~0U;
  Value bar = worst;
  int filled = 0;
  for (int step = 0, turn = 0; step <= steps; ++step, turn += turn < steps - stride ? stride : stride - steps) {
    const bool is_last = step == steps;
    const Index tile = (turn * ctx.group_count.x + ctx.group_id.x) * kItems * kGroup;
    if (!is_last && tile >= rows) continue;
    const Index first = tile + ctx.subgroup_id * kItems * kLanes + ctx.lane;
    uint32 pending = is_last ? 0 : ~0U >> (32 - kItems);
    if (!is_last && earlier.empty() && tile + kItems * kGroup <= rows) {
      pending = 0;
      each_row<kItems>(
          job, [&](int i) { return first + i * kLanes; },
          [&](int i, const Value& key, bool keep) { pending |= (keep & (key < bar)) ? 1U << i : 0; });
    }
    for (bool is_full = true; is_full;) {
      for (; pending != 0; pending &= pending - 1) {
        const Index row = first + countr_zero(pending) * kLanes;
        if (row >= rows) continue;
        bool keep = true;
        const Value key = earlier.empty() ? job(row, keep) : earlier[row];
        if (!keep || !(key < bar)) continue;
        const int place = atomic_add(held, 1, Scope::Group);
        if (place >= kCandidates) break;
        candidates[place] = key;
      }
      ctx.barrier();
      filled = held;
      ctx.barrier();
      is_full = filled > kCandidates;
      if (!is_full && !is_last) break;

      const int sorted = is_full ? kCandidates : 1 << (32 - countl_zero(max(filled, 2) - 1));
      for (int place = filled + own; place < sorted; place += kGroup) candidates[place] = worst;
      if (own == 0) held = k;
      ctx.barrier();
      sort_candidates(ctx, candidates, sorted);
      if (is_full) bar = candidates[k - 1];
    }
  }

  for (int place = own; place < k; place += kGroup) {
    const Value key = place < filled ? candidates[place] : worst;
    if (kept.empty()) {
      best_rows[place] = key.words[kWords - 1];
    } else {
      kept[ctx.group_id.x * k + place] = key;
    }
  }
  if (own == 0 && kept.empty()) best_count[0] = min(filled, k);
}

}  // namespace dc::library
