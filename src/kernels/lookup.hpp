/// Finding rows by their keys.
///
/// A *table* has a power of two of slots, at least twice as many as rows. A slot holds `kNoRow`, or the first row with
/// some key. That does not depend on the order in which rows arrive, and needs only relaxed 32-bit atomics.
#pragma once

#include "ranks.hpp"

namespace dc::library {

template <int Words>
uint32 home_slot(const Key<Words>& key, Index slots) {
  return key.hash() >> (countl_zero(slots) - 31);
}

/// `repeats[0]` becomes 1 if two rows have one key.
template <int Words>
DC_KERNEL void insert_rows(Context ctx, Span<const Index> count, Span<const Key<Words>> keys, Span<uint32> table,
                           Span<uint32> repeats) {
  if (ctx.global_id.x >= rows_in(count, keys.size())) return;
  const auto row = static_cast<uint32>(ctx.global_id.x);
  const Key<Words> key = keys[row];
  const auto last = static_cast<uint32>(table.size() - 1);
  for (uint32 slot = home_slot(key, table.size());; slot = (slot + 1) & last) {
    uint32 holder = atomic_load(table[slot]);
    if (holder == kNoRow) holder = atomic_compare_exchange(table[slot], kNoRow, row);
    if (holder == kNoRow) return;
    if (keys[holder] == key) {
      if (row < holder) atomic_min(table[slot], row);
      if (atomic_load(repeats[0]) == 0) atomic_store(repeats[0], 1);
      return;
    }
  }
}

/// The first row with this key; `kNoRow` if there is none, or it is not `wanted`.
template <int Words>
uint32 find_row(Span<const uint8> table_bytes, Span<const uint8> key_bytes, bool wanted, Key<Words> key) {
  const auto* table = reinterpret_cast<const uint32*>(table_bytes.data());
  const auto* keys = reinterpret_cast<const Key<Words>*>(key_bytes.data());
  const Index slots = table_bytes.size() >> 2;
  uint32 holder = kNoRow;
  for (uint32 slot = home_slot(key, slots); wanted; slot = (slot + 1) & static_cast<uint32>(slots - 1)) {
    holder = table[slot];
    wanted = holder != kNoRow && !(keys[holder] == key);
  }
  return holder;
}

/// How many of the first `count` numbers, which are sorted, are at most `value`.
template <class Number>
Index count_up_to(Span<const uint8> bytes, Index count, Number value) {
  const auto* numbers = reinterpret_cast<const Number*>(bytes.data());
  Index below = 0;
  for (; count > 1; count -= count >> 1) {
    if (numbers[below + (count >> 1) - 1] <= value) below += count >> 1;
  }
  return count > 0 && numbers[below] <= value ? below + 1 : below;
}

}  // namespace dc::library
