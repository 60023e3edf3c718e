// As in blur_kernels.cpp, there is one item for each sample.
#include <dotcompute/kernel.hpp>

#include "../pictures/layout.hpp"

/// Moves each value away from the mean of its four neighbours. Beyond the edge, the edge pixel repeats.
DC_KERNEL void sharpen(dc::Context ctx, Layout layout, dc::Span<const float> from, dc::Out<float> to, float amount) {
  const int x = ctx.global_id.x;
  const auto y = ctx.global_id.y;
  const auto i = y * layout.row_size() + x;
  const float left = from[x >= layout.channels ? i - layout.channels : i];
  const float right = from[x + layout.channels < layout.row_size() ? i + layout.channels : i];
  const float above = from[y > 0 ? i - layout.row_size() : i];
  const float below = from[y + 1 < layout.height ? i + layout.row_size() : i];
  to[i] = dc::max(from[i] + amount * (from[i] - (left + right + above + below) / 4), 0.F);
}

/// Scales each colour's distance from middle grey.
DC_KERNEL void contrast(dc::Context ctx, Layout layout, dc::Span<const unsigned short> from, dc::Out<unsigned short> to,
                        float factor, float largest) {
  const int x = ctx.global_id.x;
  const auto i = ctx.global_id.y * layout.row_size() + x;
  const bool is_alpha = layout.has_alpha() && x % layout.channels == layout.channels - 1;
  const float value = (from[i] - largest / 2) * (is_alpha ? 1 : factor) + largest / 2;
  to[i] = static_cast<unsigned short>(dc::clamp(dc::rint(value), 0.F, largest));
}
