/// `c = alpha * a * b + beta * c`, where no vendor's library does it.
#pragma once

#include "base.hpp"

namespace dc::library {

template <class Number>
void store_product(Number& place, Wide<Number> sum, Wide<Number> alpha, Wide<Number> beta) {
  const Wide<Number> scaled = alpha * sum;
  place = static_cast<Number>(beta == 0 ? scaled : fma(beta, static_cast<Wide<Number>>(place), scaled));
}

/// A group computes a square tile, and an item 8 by 8 of it in registers. The next slices of `a` and `b` are on their
/// way while it works on these.
template <class Number>
DC_KERNEL DC_GROUP_SIZE(kGroup) void multiply_tiles(Context ctx, Index m, Index n, Index k, Span<const Number> a,
                                                    Strides in_a, Span<const Number> b, Strides in_b, Span<Number> c,
                                                    Strides in_c, Wide<Number> alpha, Wide<Number> beta) {
  using Sum = Wide<Number>;
  constexpr int kDepth = 8;
  constexpr int kOwn = 8;
  constexpr int kFetched = kProductTile * kDepth / kGroup;
  struct alignas(16) Slice {
    Sum at[kDepth][kProductTile + 4];
  };
  DC_SHARED Slice a_slice;
  DC_SHARED Slice b_slice;
  const auto own = static_cast<int>(ctx.local_id.x);
  const Index top = ctx.group_id.y * kProductTile;
  const Index left = ctx.group_id.x * kProductTile;

  // Neighbouring items fetch along whichever axis is consecutive in memory.
  struct Fetcher {
    Fetcher(const Number* start, Index across_stride, Index depth_stride, Index across, int item)
        : is_deep(depth_stride == 1),
          place(is_deep ? item / kDepth : item % kProductTile),
          depth(is_deep ? item % kDepth : item / kProductTile),
          places_left(static_cast<int>(min(across, kProductTile)) - place),
          next(start + place * across_stride + depth * depth_stride),
          step(is_deep ? place_step() * across_stride : depth_step() * depth_stride),
          slice_step(kDepth * depth_stride) {}

    int place_step() const { return is_deep ? kGroup / kDepth : 0; }
    int depth_step() const { return is_deep ? 0 : kGroup / kProductTile; }

    void fetch(Index depths) {
      const int depths_left = static_cast<int>(min(depths, kDepth)) - depth;
      DC_UNROLL
      for (int i = 0; i < kFetched; ++i) {
        held[i] =
            i * place_step() < places_left && i * depth_step() < depths_left ? static_cast<Sum>(next[i * step]) : 0;
      }
      next += slice_step;
    }
    void store(Slice& slice) const {
      DC_UNROLL
      for (int i = 0; i < kFetched; ++i) slice.at[depth + i * depth_step()][place + i * place_step()] = held[i];
    }

    bool is_deep;
    int place;
    int depth;
    int places_left;
    const Number* next;
    Index step;
    Index slice_step;
    Sum held[kFetched] = {};
  };
  Fetcher from_a{a.data() + ctx.group_id.z * in_a.batch + top * in_a.row, in_a.row, in_a.column, m - top, own};
  Fetcher from_b{b.data() + ctx.group_id.z * in_b.batch + left * in_b.column, in_b.column, in_b.row, n - left, own};

  // Two runs of four, half a tile apart, so that neighbours read neighbouring 16 bytes.
  const auto spread = [](int lane, int i) { return lane * 4 + i % 4 + i / 4 * (kProductTile / 2); };
  Sum sums[kOwn][kOwn] = {};
  from_a.fetch(k);
  from_b.fetch(k);
  DC_ROLLED
  for (Index depths = k; depths > 0; depths -= kDepth) {
    from_a.store(a_slice);
    from_b.store(b_slice);
    ctx.barrier();
    from_a.fetch(depths - kDepth);
    from_b.fetch(depths - kDepth);
    DC_UNROLL
    for (int depth = 0; depth < kDepth; ++depth) {
      DC_UNROLL
      for (int i = 0; i < kOwn * kOwn; ++i) {
        Sum& sum = sums[i / kOwn][i % kOwn];
        sum = a_slice.at[depth][spread(own / 16, i / kOwn)] * b_slice.at[depth][spread(own % 16, i % kOwn)] + sum;
      }
    }
    ctx.barrier();
  }
  DC_UNROLL
  for (int i = 0; i < kOwn * kOwn; ++i) {
    const Index row = top + spread(own / 16, i / kOwn);
    const Index column = left + spread(own % 16, i % kOwn);
    if (row >= m || column >= n) continue;
    store_product(c[ctx.group_id.z * in_c.batch + row * in_c.row + column], sums[i / kOwn][i % kOwn], alpha, beta);
  }
}

/// For a CPU: copies matrices into the grid's shape, filled up with zeros. With `in_panels`, each `kPanelColumns`
/// columns are a matrix of their own.
template <class Number>
DC_KERNEL void pack_panels(Context ctx, Index rows, Index columns, Span<const Number> from, Strides in_from,
                           bool in_panels, Out<Wide<Number>> to) {
  const auto [column, row, batch] = ctx.global_id;
  const Number* line = from.data() + batch * in_from.batch + row * in_from.row;
  Wide<Number> value = 0;
  if (row < rows && column < columns) {
    if (in_from.column == 1) {
      value = line[column];
    } else {
      value = line[column * in_from.column];
    }
  }
  const Index start = batch * ctx.grid_size.x * ctx.grid_size.y;
  if (in_panels) {
    to[start + (column & -kPanelColumns) * ctx.grid_size.y + row * kPanelColumns + (column & (kPanelColumns - 1))] =
        value;
  } else {
    to[start + row * ctx.grid_size.x + column] = value;
  }
}

/// An item has `kPanelRows` sums of one column. The grid is a panel's columns, the blocks of rows, and all panels, so
/// that a panel stays in cache while the rows go by. A packed operand with one matrix has a batch stride of 0.
template <class Number>
DC_KERNEL void multiply_panels(Context ctx, Index m, Index n, Index k, Span<const Wide<Number>> a, Index a_batch,
                               Span<const Wide<Number>> b, Index b_batch, Span<Number> c, Strides in_c,
                               Wide<Number> alpha, Wide<Number> beta) {
  const Index panels = (n + kPanelColumns - 1) / kPanelColumns;
  const Index batch = ctx.global_id.z / panels;
  const Index left = ctx.global_id.z % panels * kPanelColumns;
  const Index top = ctx.global_id.y * kPanelRows;
  const Wide<Number>* rows = a.data() + batch * a_batch + top * k;
  const Wide<Number>* panel = b.data() + batch * b_batch + left * k;
  Wide<Number> sums[kPanelRows] = {};
  for (Index depth = 0; depth < k; ++depth) {
    const Wide<Number> factor = panel[depth * kPanelColumns + ctx.global_id.x];
    DC_UNROLL
    for (int i = 0; i < kPanelRows; ++i) sums[i] = rows[i * k + depth] * factor + sums[i];
  }
  const Index column = left + ctx.global_id.x;
  if (column >= n) return;
  DC_UNROLL
  for (int i = 0; i < kPanelRows; ++i) {
    if (top + i < m) store_product(c[batch * in_c.batch + (top + i) * in_c.row + column], sums[i], alpha, beta);
  }
}

}  // namespace dc::library
