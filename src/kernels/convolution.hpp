#pragma once

#include "base.hpp"

namespace dc::library {

/// An item for each output; the grid's planes are the images' channels.
template <class Number>
DC_KERNEL void convolve(Context ctx, Span<const Number> input, Span<const Number> filters, Out<Number> output,
                        Window down, Window across, Index in_channels, Index out_channels, Index groups) {
  const auto [x, y, plane] = ctx.global_id;
  const Index depth = in_channels / groups;
  const Index channel = plane % out_channels;
  const Index first_plane = plane / out_channels * in_channels + channel / (out_channels / groups) * depth;
  const Number* filter = filters.data() + channel * depth * down.taps * across.taps;
  // Away from the edges there is nothing to test, and without a stride neighbours read neighbours.
  const auto sum_from = [&](Index left, auto is_inside) {
    Wide<Number> sum = 0;
    const Number* weight = filter;
    for (Index layer = 0; layer < depth; ++layer) {
      for (Index tap = 0; tap < down.taps; ++tap, weight += across.taps) {
        const Index row = y * down.stride - down.padding + tap * down.dilation;
        const bool has_row = row >= 0 && row < down.size;
        const Number* line = input.data() + ((first_plane + layer) * down.size + (has_row ? row : 0)) * across.size;
        for (int i = 0; i < static_cast<int>(across.taps); ++i) {
          const Index column = left + i * across.dilation;
          const Wide<Number> value = has_row && is_inside(column) ? static_cast<Wide<Number>>(line[column]) : 0;
          sum = value * static_cast<Wide<Number>>(weight[i]) + sum;
        }
      }
    }
    return static_cast<Number>(sum);
  };
  const auto is_in_row = [&](Index column) { return column >= 0 && column < across.size; };
  Number& result = output[(plane * ctx.grid_size.y + y) * ctx.grid_size.x + x];
  if (across.stride != 1) {
    result = sum_from(x * across.stride - across.padding, is_in_row);
  } else if (const Index left = x - across.padding; is_in_row(left) && is_in_row(left + (across.taps - 1) * across.dilation)) {
    result = sum_from(left, [](Index /*column*/) { return true; });
  } else {
    result = sum_from(left, is_in_row);
  }
}

/// Lays out what each output's filter covers as a column of a matrix, whose rows are the taps of all channels. The grid
/// is the outputs of some rows from `first_row` on, and the taps of all channels of some images.
template <class Number>
DC_KERNEL void unfold(Context ctx, Span<const Number> input, Out<Number> columns, Window down, Window across,
                      Index first_row) {
  const auto [x, y, tap] = ctx.global_id;
  const Index plane = tap / (down.taps * across.taps);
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
