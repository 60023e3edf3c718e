#pragma once

inline constexpr int kTile = 16;

/// The cells along one side of a tile, for the tile beyond it.
struct Halo {
  enum Side : int { kTop, kBottom, kLeft, kRight, kStart };

  Side side;  ///< Of the receiver.
  int step;
  float cells[kTile];
};

/// A cell after one step. Its one product is exact, so it is the same with and without a fused multiply-add.
inline float diffuse(float own, float above, float below, float left, float right) {
  return own + 0.125F * ((above - own) + (below - own) + (left - own) + (right - own));
}
