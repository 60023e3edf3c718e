#pragma once

#include "base.hpp"

namespace dc::library {

/// An item has `Rows` outputs, one above the other; the grid's planes are the images' channels.
template <class Number, int Rows>
DC_KERNEL void convolve(Context ctx, Span<const Number> input, Span<const Number> filters, Out<Number> output,
                        Window down, Window across, int height, int in_channels, int out_channels, int groups) {
  using Sum = Wide<Number>;
  const auto x = static_cast<int>(ctx.global_id.x);
  const auto top = static_cast<int>(ctx.global_id.y) * Rows;
  const Index plane = ctx.global_id.z;
  const int depth = in_channels / groups;
  const auto channel = static_cast<int>(plane % out_channels);
  const Index first_plane = plane / out_channels * in_channels + channel / (out_channels / groups) * depth;
  const auto sum_from = [&](int left, auto is_inside) {
    Sum sums[Rows] = {};
    const Number* weight = filters.data() + Index{channel} * depth * down.taps * across.taps;
    for (int layer = 0; layer < depth; ++layer) {
      const Number* image = input.data() + (first_plane + layer) * down.size * across.size;
      DC_ROLLED
      for (int tap = 0; tap < down.taps; ++tap, weight += across.taps) {
        const Number* lines[Rows];
        bool has_line[Rows];
        DC_UNROLL
        for (int i = 0; i < Rows; ++i) {
          const int row = min(top + i, height - 1) * down.stride - down.padding + tap * down.dilation;
          has_line[i] = row >= 0 && row < down.size;
          lines[i] = image + Index{has_line[i] ? row : 0} * across.size;
        }
        for (int step = 0; step < across.taps; ++step) {
          const Index column = Index{left} + step * across.dilation;
          const bool has_column = is_inside(column);
          DC_UNROLL
          for (int i = 0; i < Rows; ++i) {
            const Sum value = has_column ? static_cast<Sum>(lines[i][column]) : 0;
            sums[i] = (has_line[i] ? value : 0) * static_cast<Sum>(weight[step]) + sums[i];
          }
        }
      }
    }
    DC_UNROLL
    for (int i = 0; i < Rows; ++i) {
      if (top + i < height) output[(plane * height + top + i) * ctx.grid_size.x + x] = static_cast<Number>(sums[i]);
    }
  };
  // Away from the edges there is nothing to test, and without a stride neighbours read neighbours.
  const auto is_in_row = [&](Index column) { return column >= 0 && column < across.size; };
  const int left = x - across.padding;
  if (across.stride == 1 && is_in_row(left) && is_in_row(left + (across.taps - 1) * across.dilation)) {
    sum_from(left, [](Index /*column*/) { return true; });
  } else {
    sum_from(x * across.stride - across.padding, is_in_row);
  }
}

/// Lays out what each output's filter covers as a column of a matrix, whose rows are the taps of all channels. The grid
/// is the outputs of some rows from `first_row` on, and the taps of all channels of some images.
template <class Number>
DC_KERNEL void unfold(Context ctx, Span<const Number> input, Out<Number> columns, Window down, Window across,
                      Index first_row) {
  const auto [x, y, tap] = ctx.global_id;
  const Index plane = tap / across.taps / down.taps;
  const Index row = (first_row + y) * down.stride - down.padding + tap / across.taps % down.taps * down.dilation;
  const Index shift = tap % across.taps * across.dilation - across.padding;
  const auto read = [&](Index column) {
    const bool exists = row >= 0 && row < down.size && column >= 0 && column < across.size;
    return exists ? input[(plane * down.size + row) * across.size + column] : Number{};
  };
  columns[(tap * ctx.grid_size.y + y) * ctx.grid_size.x + x] =
      across.stride == 1 ? read(x + shift) : read(x * across.stride + shift);
}

}  // namespace dc::library
