/// The first pass of a `group_by`, which leaves little to sort if there are few groups.
///
/// A job's value starts with `Words` words of key, and `combine` keeps those. Each item combines its own rows in a
/// small table of its own, in their order, so sums are the same in every run.
#pragma once

#include "ranks.hpp"

namespace dc::library {

/// Item `i` has `item_rows` rows, `Lanes` apart. It writes its records from `records[i * item_rows]` on, and their
/// number to `written[i]`. A key may have several.
template <class Job, int Words, int Lanes, int SlotBits, class... Parameters>
DC_KERNEL DC_VECTOR_WIDTH(1) void gather_groups(Context ctx, Span<const Index> count, Index capacity, int item_rows,
                                                Out<typename Job::Value> records, Out<Index> written,
                                                Parameters... parameters) {
  using Value = typename Job::Value;
  constexpr int kSlots = 1 << SlotBits;
  constexpr int kProbes = 8;
  const Job job{parameters...};
  const auto key_of = [](const Value& value) {
    Key<Words> key;
    __builtin_memcpy(&key, &value, sizeof key);
    return key;
  };
  const Index item = ctx.global_id.x + ctx.global_id.y;
  const Index first = item / Lanes * Lanes * item_rows + item % Lanes;
  const Index end = min(first + Index{Lanes} * item_rows, rows_in(count, capacity));
  Index next = item * item_rows;

  Value table[kSlots];
  bool is_used[kSlots] = {};
  for (Index row = first; row < end; row += Lanes) {
    bool keep = true;
    const Value value = job(row, keep);
    if (!keep) continue;
    const Key<Words> key = key_of(value);
    const uint32 home = key.hash() >> (32 - SlotBits);
    uint32 slot = home;
    for (int probe = 1; is_used[slot] && !(key_of(table[slot]) == key); ++probe) {
      slot = probe < kProbes ? (slot + 1) % kSlots : home;
      if (probe < kProbes) continue;
      records[next++] = table[slot];
      is_used[slot] = false;
    }
    if (is_used[slot]) {
      table[slot] = job.combine(table[slot], value);
    } else {
      table[slot] = value;
      is_used[slot] = true;
    }
  }
  DC_ROLLED
  for (int slot = 0; slot < kSlots; ++slot) {
    if (is_used[slot]) records[next++] = table[slot];
  }
  written[item] = next - item * item_rows;
}

}  // namespace dc::library
