#pragma once

/// Pixels lie row by row, and the samples of a pixel side by side.
struct Layout {
  int width = 0;
  int height = 0;
  int channels = 0;  ///< Grey, grey and alpha, RGB or RGBA.

  constexpr bool has_alpha() const { return channels % 2 == 0; }
  constexpr int row_size() const { return width * channels; }
};
