/// One pass of a stable radix sort. The rows are cut into parts. One kernel counts each digit in each part, into
/// `counts[digit * parts + part]`; after an exclusive scan of those, another moves the rows.
///
/// Where groups may wait for earlier ones, the digits of all passes are counted at once and for all rows, a part is one
/// tile, and each group learns from those before it where its runs start.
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
  int operator()(BitsOf<Number> key) const {
    return static_cast<int>(rank_of<Number>(key, flip) >> shift) & (kDigits - 1);
  }

  BitsOf<Number> flip;
  int shift;
};

/// If `Chained`, it adds to `counts[pass * kDigits + digit]` for every pass.
template <class Number, bool Chained>
DC_KERNEL DC_GROUP_SIZE(kGroup) void count_tiles(Context ctx, Span<const Index> count, Span<const BitsOf<Number>> keys,
                                                 BitsOf<Number> flip, int shift, Index part_rows, Span<uint32> counts) {
  constexpr int kBatch = 10;
  constexpr int kPasses = Chained ? sizeof(Number) : 1;
  DC_SHARED uint32 seen[kPasses][kDigits];
  const auto add = [&](BitsOf<Number> key) {
    DC_UNROLL
    for (int pass = 0; pass < kPasses; ++pass) {
      atomic_add(seen[pass][Digit<Number>{flip, Chained ? pass * kDigitBits : shift}(key)], 1, Scope::Group);
    }
  };
  for (auto& each : seen) each[ctx.local_id.x] = 0;
  ctx.barrier();
  Index first = ctx.group_id.x * part_rows;
  const Index end = min(first + part_rows, rows_in(count, keys.size()));
  DC_ROLLED
  for (; first + kBatch * kGroup <= end; first += kBatch * kGroup) {
    BitsOf<Number> batch[kBatch];
    DC_UNROLL
    for (int i = 0; i < kBatch; ++i) batch[i] = keys[first + ctx.local_id.x + i * kGroup];
    DC_UNROLL
    for (const auto key : batch) add(key);
  }
  DC_ROLLED
  for (Index row = first + ctx.local_id.x; row < end; row += kGroup) add(keys[row]);
  ctx.barrier();
  if constexpr (Chained) {
    for (int pass = 0; pass < kPasses; ++pass)
      atomic_add(counts[pass * kDigits + ctx.local_id.x], seen[pass][ctx.local_id.x]);
  } else {
    counts[ctx.local_id.x * ctx.group_count.x + ctx.group_id.x] = seen[0][ctx.local_id.x];
  }
}

/// One digit's words in a chain, which has `kDigits` for each tile and starts as zeros. A word has a count of 30 bits,
/// and says whether that is of its tile alone or of all up to it.
class DigitChain {
 public:
  DigitChain(const Context& ctx, Span<uint32> words) : words_(words), own_(static_cast<int>(ctx.global_id.x)) {}

  void publish(uint32 count) const { atomic_store(words_[own_], count | kOwn); }

  /// How many rows of the earlier tiles have the digit.
  uint32 count_before(uint32 count) const {
    uint32 before = 0;
    uint32 word = 0;
    for (int place = own_ - kDigits; word < kAll;) {
      // Several at once, or tiles would arrive quicker than it can walk back over them.
      uint32 window[kWindow];
      DC_UNROLL
      for (int i = 0; i < kWindow; ++i)
        window[i] = place >= i * kDigits ? atomic_load(words_[place - i * kDigits]) : kAll;
      DC_UNROLL
      for (const uint32 each : window) {
        word = each;
        before += word & (kOwn - 1);
        if (word == 0 || word >= kAll) break;
        place -= kDigits;
      }
    }
    atomic_store(words_[own_], (before + count) | kAll);
    return before;
  }

 private:
  static constexpr int kWindow = 4;
  static constexpr uint32 kOwn = 1U << 30;
  static constexpr uint32 kAll = 1U << 31;

  Span<uint32> words_;
  int own_;
};

/// The lanes that have the caller's digit. Each lane finds those whose halves of it are its own number, which takes one
/// operation for each bit, and then asks the two lanes that stand for its own halves.
inline uint32 lanes_with(const Context& ctx, int digit) {
  uint32 halves[2] = {~0U, ~0U};
  DC_UNROLL
  for (int bit = 0; bit < kDigitBits; ++bit) {
    const uint32 own_bit = 0 - (static_cast<uint32>(ctx.lane) >> bit % 4 & 1);
    halves[bit / 4] &= subgroup_ballot((digit & 1 << bit) == 0) ^ own_bit;
  }
  return subgroup_shuffle(halves[0], digit & 31) & subgroup_shuffle(halves[1], digit >> 4);
}

/// A group sorts each tile of its part in shared memory, so that it writes runs. Item `i` looks after digit `i`.
template <class Number, class Payload, bool Chained>
DC_KERNEL DC_GROUP_SIZE(kGroup) void move_tiles(Context ctx, Span<const Index> count, Span<const BitsOf<Number>> keys,
                                                Span<const Payload> payloads, BitsOf<Number> flip, int shift,
                                                Index part_rows, Span<const uint32> starts, Span<uint32> chain,
                                                Out<BitsOf<Number>> moved_keys, Out<Payload> moved_payloads) {
  static_assert(kGroup == kDigits);
  using Bits = BitsOf<Number>;
  constexpr bool kHasPayload = !__is_same(Payload, NoPayload);
  constexpr int kItems = sort_items(sizeof(Bits), sizeof(Payload));
  constexpr int kTile = kItems * kGroup;
  DC_SHARED Choose<(sizeof(Payload) > sizeof(Bits)), Payload, Bits> tile[kTile];
  DC_SHARED uint32 places[kSubgroups][kDigits];
  DC_SHARED uint32 distances[kDigits];  // From a place in the tile to that in the result, plus `kTile`.
  DC_SHARED uint32 subgroups[kSubgroups];

  const Digit<Number> digit{flip, shift};
  const auto own = static_cast<int>(ctx.local_id.x);
  const auto subgroup = static_cast<int>(ctx.subgroup_id);
  const int run = subgroup * kItems * kLanes + static_cast<int>(ctx.lane);
  uint32 next = Chained ? starts[own] - starts[0] : starts[own * ctx.group_count.x + ctx.group_id.x];
  Index first = ctx.group_id.x * part_rows;
  const Index end = min(first + part_rows, rows_in(count, keys.size()));

  // Places beyond the last row get a key of the last rank, so they stay at the end.
  Bits held[kItems];
  const auto fetch = [&](Index start) {
    const auto last_key = static_cast<Bits>(Real<Number> ? ~Bits{0} : ~flip);
    const auto left = static_cast<int>(clamp(end - start, 0, kTile)) - run;
    const Span<const Bits> own_keys = keys.slice(start + run, left);
    if (start + kTile <= end) {
      DC_UNROLL
      for (int i = 0; i < kItems; ++i) held[i] = own_keys[i * kLanes];
    } else {
      DC_UNROLL
      for (int i = 0; i < kItems; ++i) held[i] = i * kLanes < left ? own_keys[i * kLanes] : last_key;
    }
    DC_UNROLL
    for (auto& each : places) each[own] = 0;
  };
  fetch(first);
  ctx.barrier();
  DC_ROLLED
  for (; first < end; first += kTile) {
    const auto rows = static_cast<int>(min(end - first, kTile));
    uint32 digits[(kItems + 3) / 4] = {};
    DC_UNROLL
    for (int i = 0; i < kItems; ++i) {
      atomic_add(places[subgroup][digit(held[i])], 1, Scope::Group);
      digits[i / 4] |= static_cast<uint32>(digit(held[i])) << i % 4 * kDigitBits;
    }
    // By zero, which the compiler cannot know. It would keep the digits unpacked, in three registers each.
    DC_UNROLL
    for (uint32& four : digits) four >>= shift % kDigitBits;
    ctx.barrier();

    uint32 total = 0;
    DC_UNROLL
    for (const auto& each : places) total += each[own];
    if constexpr (Chained) DigitChain{ctx, chain}.publish(total);
    uint32 place = subgroup_prefix_sum(total);
    if (ctx.lane == kLanes - 1) subgroups[subgroup] = place + total;
    ctx.barrier();
    DC_UNROLL
    for (int i = 0; i < kSubgroups - 1; ++i) place += i < subgroup ? subgroups[i] : 0;
    const uint32 distance = next - place + kTile;
    next += total;
    DC_UNROLL
    for (auto& each : places) {
      const uint32 seen = each[own];
      each[own] = place;
      place += seen;
    }
    ctx.barrier();

    uint32 sorted[kItems];
    DC_UNROLL
    for (int i = 0; i < kItems; ++i) {
      const auto own_digit = static_cast<int>(digits[i / 4] >> i % 4 * kDigitBits) & (kDigits - 1);
      const uint32 alike = lanes_with(ctx, own_digit);
      const uint32 below = popcount(alike & lanes_below(ctx));
      const int leader = (31 - __builtin_clz(alike)) & 31;
      uint32 start = 0;
      if (alike >> static_cast<int>(ctx.lane) == 1)
        start = atomic_add(places[subgroup][own_digit], below + 1, Scope::Group);
      sorted[i] = subgroup_shuffle(start, leader) + below;
      tile[sorted[i]] = held[i];
    }
    distances[own] = distance + (Chained ? DigitChain{ctx, chain}.count_before(total) : 0);
    ctx.barrier();

    if constexpr (!kHasPayload && !Chained) fetch(first + kTile);
    uint32 targets[kItems];
    const auto write = [&](const auto& to, const auto& values) {
      const auto store = [&](int i) { to[Index{targets[i]} + (i * kGroup - kTile)] = values[i]; };
      if (rows == kTile) {
        DC_UNROLL
        for (int i = 0; i < kItems; ++i) store(i);
      } else {
        DC_UNROLL
        for (int i = 0; i < kItems; ++i) {
          if (i * kGroup < rows - own) store(i);
        }
      }
    };
    Bits in_order[kItems];
    DC_UNROLL
    for (int i = 0; i < kItems; ++i) {
      in_order[i] = static_cast<Bits>(tile[own + i * kGroup]);
      targets[i] = distances[digit(in_order[i])] + own;
    }
    write(moved_keys, in_order);
    if constexpr (kHasPayload) {
      Payload moved[kItems];
      DC_UNROLL
      for (int i = 0; i < kItems; ++i) moved[i] = static_cast<Payload>(first + run + i * kLanes);
      const auto left = payloads.empty() ? 0 : rows - run;
      DC_UNROLL
      for (int i = 0; i < kItems; ++i) {
        if (i * kLanes < left) moved[i] = payloads[first + run + i * kLanes];
      }
      ctx.barrier();
      DC_UNROLL
      for (int i = 0; i < kItems; ++i) tile[sorted[i]] = moved[i];
      ctx.barrier();
      if constexpr (!Chained) fetch(first + kTile);
      DC_UNROLL
      for (int i = 0; i < kItems; ++i) moved[i] = static_cast<Payload>(tile[own + i * kGroup]);
      write(moved_payloads, moved);
    }
    if constexpr (Chained) return;
    ctx.barrier();
  }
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
                                              Index part_rows, Span<const uint32> starts, Span<uint32> /*chain*/,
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
    if constexpr (!__is_same(Payload, NoPayload)) {
      moved_payloads[target] = payloads.empty() ? static_cast<Payload>(row) : payloads[row];
    }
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
