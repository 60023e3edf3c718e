/// One pass of a stable radix sort. The rows are cut into parts. One kernel counts each digit in each part, into
/// `counts[digit * parts + part]`; after an exclusive scan of those, another moves the rows.
///
/// Empty `payloads` stand for the rows' numbers.
#pragma once

#include "ranks.hpp"

namespace dc::library {

struct NoPayload {
  uint8 unused;
};

template <class Number>
struct Digit {
  int operator()(BitsOf<Number> key) const { return static_cast<int>(rank_of<Number>(key, flip) >> shift) & (kDigits - 1); }

  BitsOf<Number> flip;
  int shift;
};

template <class Payload>
Payload payload_of(Span<const Payload> payloads, Index row) {
  return payloads.empty() ? static_cast<Payload>(row) : payloads[row];
}

template <class Number>
DC_KERNEL DC_GROUP_SIZE(kGroup) void count_tiles(Context ctx, Span<const Index> count, Span<const BitsOf<Number>> keys,
                                                 BitsOf<Number> flip, int shift, Index part_rows, Out<uint32> counts) {
  constexpr int kBatch = 10;
  const Digit<Number> digit{flip, shift};
  DC_SHARED uint32 seen[kDigits];
  seen[ctx.local_id.x] = 0;
  ctx.barrier();
  Index first = ctx.group_id.x * part_rows;
  const Index end = min(first + part_rows, rows_in(count, keys.size()));
  DC_ROLLED
  for (; first + kBatch * kGroup <= end; first += kBatch * kGroup) {
    BitsOf<Number> batch[kBatch];
    DC_UNROLL
    for (int i = 0; i < kBatch; ++i) batch[i] = keys[first + ctx.local_id.x + i * kGroup];
    DC_UNROLL
    for (const auto key : batch) atomic_add(seen[digit(key)], 1, Scope::Group);
  }
  DC_ROLLED
  for (Index row = first + ctx.local_id.x; row < end; row += kGroup) atomic_add(seen[digit(keys[row])], 1, Scope::Group);
  ctx.barrier();
  counts[ctx.local_id.x * ctx.group_count.x + ctx.group_id.x] = seen[ctx.local_id.x];
}

/// The lanes that have the caller's digit.
inline uint32 lanes_with(int digit) {
  uint32 lanes = ~0U;
  DC_UNROLL
  for (int bit = 0; bit < kDigitBits; ++bit) {
    const bool is_set = (digit >> bit & 1) != 0;
    const uint32 ones = subgroup_ballot(is_set);
    lanes &= is_set ? ones : ~ones;
  }
  return lanes;
}

/// A group sorts each tile of its part in shared memory, so that it writes runs. Item `i` looks after digit `i`.
template <class Number, class Payload>
DC_KERNEL DC_GROUP_SIZE(kGroup) void move_tiles(Context ctx, Span<const Index> count, Span<const BitsOf<Number>> keys,
                                                Span<const Payload> payloads, BitsOf<Number> flip, int shift,
                                                Index part_rows, Span<const uint32> starts,
                                                Out<BitsOf<Number>> moved_keys, Out<Payload> moved_payloads) {
  static_assert(kGroup == kDigits);
  using Bits = BitsOf<Number>;
  constexpr bool kHasPayload = !__is_same(Payload, NoPayload);
  constexpr int kItems = sort_items(sizeof(Bits), sizeof(Payload));
  constexpr int kTile = kItems * kGroup;
  DC_SHARED Choose<(sizeof(Payload) > sizeof(Bits)), Payload, Bits> tile[kTile];
  DC_SHARED uint32 places[kSubgroups][kDigits];
  DC_SHARED uint32 distances[kDigits];  // From a place in the tile to that in the result.
  DC_SHARED uint32 subgroups[kSubgroups];

  const Digit<Number> digit{flip, shift};
  const auto own = static_cast<int>(ctx.local_id.x);
  const auto subgroup = static_cast<int>(ctx.subgroup_id);
  const int run = subgroup * kItems * kLanes + static_cast<int>(ctx.lane);
  uint32 next = starts[own * ctx.group_count.x + ctx.group_id.x];

  // Places beyond the last row have the last digit, so they stay at the end.
  const auto move_tile = [&](Index first, auto exists) {
    Bits held[kItems];
    DC_UNROLL
    for (int i = 0; i < kItems; ++i) held[i] = exists(run + i * kLanes) ? keys[first + run + i * kLanes] : 0;
    const auto digit_at = [&](int i) { return exists(run + i * kLanes) ? digit(held[i]) : kDigits - 1; };
    DC_UNROLL
    for (auto& each : places) each[own] = 0;
    ctx.barrier();
    DC_UNROLL
    for (int i = 0; i < kItems; ++i) atomic_add(places[subgroup][digit_at(i)], 1, Scope::Group);
    ctx.barrier();

    uint32 seen[kSubgroups];
    uint32 total = 0;
    DC_UNROLL
    for (int i = 0; i < kSubgroups; ++i) total += seen[i] = places[i][own];
    uint32 place = subgroup_prefix_sum(total);
    if (ctx.lane == kLanes - 1) subgroups[subgroup] = place + total;
    ctx.barrier();
    DC_UNROLL
    for (int i = 0; i < kSubgroups - 1; ++i) place += i < subgroup ? subgroups[i] : 0;
    distances[own] = next - place;
    next += total;
    DC_UNROLL
    for (int i = 0; i < kSubgroups; ++i) {
      places[i][own] = place;
      place += seen[i];
    }
    ctx.barrier();

    uint32 sorted[kItems];
    DC_UNROLL
    for (int i = 0; i < kItems; ++i) {
      const int own_digit = digit_at(i);
      const uint32 alike = lanes_with(own_digit);
      const int leader = 31 - __builtin_clz(alike);
      const uint32 below = popcount(alike & lanes_below(ctx));
      uint32 start = 0;
      if (ctx.lane == leader) start = atomic_add(places[subgroup][own_digit], below + 1, Scope::Group);
      sorted[i] = subgroup_shuffle(start, leader) + below;
      tile[sorted[i]] = held[i];
    }
    ctx.barrier();

    uint32 targets[kItems];
    DC_UNROLL
    for (int i = 0; i < kItems; ++i) {
      const auto key = static_cast<Bits>(tile[own + i * kGroup]);
      targets[i] = distances[digit(key)] + own + i * kGroup;
      if (exists(own + i * kGroup)) moved_keys[targets[i]] = key;
    }
    if constexpr (kHasPayload) {
      ctx.barrier();
      DC_UNROLL
      for (int i = 0; i < kItems; ++i) {
        if (exists(run + i * kLanes)) tile[sorted[i]] = payload_of(payloads, first + run + i * kLanes);
      }
      ctx.barrier();
      DC_UNROLL
      for (int i = 0; i < kItems; ++i) {
        if (exists(own + i * kGroup)) moved_payloads[targets[i]] = static_cast<Payload>(tile[own + i * kGroup]);
      }
    }
  };

  Index first = ctx.group_id.x * part_rows;
  const Index end = min(first + part_rows, rows_in(count, keys.size()));
  DC_ROLLED
  for (; first + kTile <= end; first += kTile) move_tile(first, [](int /*place*/) { return true; });
  if (first < end) move_tile(first, [rows = static_cast<int>(end - first)](int place) { return place < rows; });
}

/// The same two for a CPU, where an item has a part.
template <class Number>
DC_KERNEL DC_VECTOR_WIDTH(1) void count_chunks(Context ctx, Span<const Index> count, Span<const BitsOf<Number>> keys,
                                               BitsOf<Number> flip, int shift, Index part_rows, Out<uint32> counts) {
  const Digit<Number> digit{flip, shift};
  uint32 seen[2][kDigits] = {};  // Two, so that equal neighbours do not wait for each other.
  Index row = ctx.global_id.y * part_rows;
  const Index end = min(row + part_rows, rows_in(count, keys.size()));
  for (; row + 1 < end; row += 2) {
    ++seen[0][digit(keys[row])];
    ++seen[1][digit(keys[row + 1])];
  }
  if (row < end) ++seen[0][digit(keys[row])];
  for (int i = 0; i < kDigits; ++i) counts[i * ctx.grid_size.y + ctx.global_id.y] = seen[0][i] + seen[1][i];
}

template <class Number, class Payload>
DC_KERNEL DC_VECTOR_WIDTH(1) void move_chunks(Context ctx, Span<const Index> count, Span<const BitsOf<Number>> keys,
                                              Span<const Payload> payloads, BitsOf<Number> flip, int shift,
                                              Index part_rows, Span<const uint32> starts,
                                              Out<BitsOf<Number>> moved_keys, Out<Payload> moved_payloads) {
  const Digit<Number> digit{flip, shift};
  uint32 next[kDigits];
  for (int i = 0; i < kDigits; ++i) next[i] = starts[i * ctx.grid_size.y + ctx.global_id.y];
  const Index first = ctx.global_id.y * part_rows;
  const Index end = min(first + part_rows, rows_in(count, keys.size()));
  for (Index row = first; row < end; ++row) {
    const BitsOf<Number> key = keys[row];
    const uint32 target = next[digit(key)]++;
    moved_keys[target] = key;
    if constexpr (!__is_same(Payload, NoPayload)) moved_payloads[target] = payload_of(payloads, row);
  }
}

/// `to[i] = from[rows[i]]`. `indices`, unless it is empty, gets the rows too, and -1 beyond the count.
template <class Element>
DC_KERNEL void gather(Context ctx, Span<const Index> count, Span<const uint32> rows, Span<const Element> from,
                      Out<Element> to, Out<Index> indices) {
  const Index place = ctx.global_id.x;
  const bool exists = place < rows_in(count, rows.size());
  if (exists) to[place] = from[rows[place]];
  if (!indices.empty()) indices[place] = exists ? Index{rows[place]} : -1;
}

}  // namespace dc::library
