// A separable blur. Each kernel runs on a grid of row_size() x height: one item for each sample.
#include <dotcompute/kernel.hpp>

#include "layout.hpp"

/// Weights each colour by its pixel's opacity, so that the hidden colour of a transparent pixel does not spread.
DC_KERNEL void premultiply(dc::Context ctx, Layout layout, dc::Span<const unsigned short> samples,
                           dc::Out<float> values) {
  const int x = ctx.global_id.x;
  const auto i = ctx.global_id.y * layout.row_size() + x;
  float value = samples[i];
  if (layout.has_alpha()) {
    const int to_alpha = layout.channels - 1 - x % layout.channels;
    if (to_alpha != 0) value *= samples[i + to_alpha];
  }
  values[i] = value;
}

/// Beyond the edge, the edge pixel repeats.
DC_KERNEL void blur_rows(dc::Context ctx, Layout layout, dc::Span<const float> weights, dc::Span<const float> from,
                         dc::Out<float> to) {
  const int x = ctx.global_id.x;
  const auto row = ctx.global_id.y * layout.row_size();
  const int radius = weights.size() / 2;
  const int first = x % layout.channels;
  const int last = first + layout.row_size() - layout.channels;
  float sum = 0;
  for (int k = -radius; k <= radius; ++k) {
    sum += weights[k + radius] * from[row + dc::clamp(x + k * layout.channels, first, last)];
  }
  to[row + x] = sum;
}

DC_KERNEL void blur_columns(dc::Context ctx, Layout layout, dc::Span<const float> weights, dc::Span<const float> from,
                            dc::Out<float> to) {
  const auto x = ctx.global_id.x;
  const auto y = ctx.global_id.y;
  const int radius = weights.size() / 2;
  float sum = 0;
  for (int k = -radius; k <= radius; ++k) {
    sum += weights[k + radius] * from[dc::clamp(y + k, 0, layout.height - 1) * layout.row_size() + x];
  }
  to[y * layout.row_size() + x] = sum;
}

DC_KERNEL void unpremultiply(dc::Context ctx, Layout layout, dc::Span<const float> values,
                             dc::Out<unsigned short> samples, float largest) {
  const int x = ctx.global_id.x;
  const auto i = ctx.global_id.y * layout.row_size() + x;
  float value = values[i];
  if (layout.has_alpha()) {
    const int to_alpha = layout.channels - 1 - x % layout.channels;
    const float alpha = values[i + to_alpha];
    if (to_alpha != 0) value = alpha > 0 ? value / alpha : 0;
  }
  samples[i] = static_cast<unsigned short>(dc::min(dc::rint(value), largest));
}
