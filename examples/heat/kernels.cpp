// Heat on a plate whose rim is kept at 0. Each lane keeps a tile, and takes a step once it has its neighbours' edges.
// There is no barrier: a tile can be one step ahead of the next, and many ahead of one far away.
#include <dotcompute/ring_kernel.hpp>

#include "stencil.hpp"

struct Tile {
  float cells[2][kTile + 2][kTile + 2] = {};  ///< With their halo; for even steps and for odd ones.
  int received[2] = {};
  int step = 0;
};

namespace {

/// The `i`th cell along a side, at a depth of 0 in the halo or of 1 in the tile.
float& along(Tile& tile, int step, int side, int depth, int i) {
  const int across = side == Halo::kTop || side == Halo::kLeft ? depth : kTile + 1 - depth;
  return side < Halo::kLeft ? tile.cells[step % 2][across][i + 1] : tile.cells[step % 2][i + 1][across];
}

void take_step(Tile& tile) {
  const auto& old = tile.cells[tile.step % 2];
  tile.received[tile.step % 2] = 0;
  auto& next = tile.cells[++tile.step % 2];
  for (int y = 1; y <= kTile; ++y) {
    for (int x = 1; x <= kTile; ++x)
      next[y][x] = diffuse(old[y][x], old[y - 1][x], old[y + 1][x], old[y][x - 1], old[y][x + 1]);
  }
}

}  // namespace

DC_KERNEL void conduct(dc::Ring ring, dc::Message<Halo> halo, dc::State<Tile> tile, dc::Outbox<Halo> halos,
                       dc::Span2D<float> plate, int steps) {
  const dc::Index tiles = plate.width() / kTile;
  const dc::Index row = ring.lane() / tiles;
  const dc::Index column = ring.lane() % tiles;
  const dc::Span2D<float> own = plate.slice(row * kTile, column * kTile, kTile, kTile);
  const bool has_neighbour[] = {row > 0, row + 1 < tiles, column > 0, column + 1 < tiles};
  const dc::Index offsets[] = {-tiles, tiles, -1, 1};

  if (halo->side == Halo::kStart) {
    for (int i = 0; i < kTile * kTile; ++i) tile->cells[0][i / kTile + 1][i % kTile + 1] = own(i / kTile, i % kTile);
  } else {
    for (int i = 0; i < kTile; ++i) along(*tile, halo->step, halo->side, 0, i) = halo->cells[i];
  }
  const auto send_edges = [&] {
    for (int side = 0; side < 4; ++side) {
      Halo edge{static_cast<Halo::Side>(side ^ 1), tile->step, {}};
      for (int i = 0; i < kTile; ++i) edge.cells[i] = along(*tile, tile->step, side, 1, i);
      if (has_neighbour[side]) halos.send_to(ring.lane() + offsets[side], edge);
    }
  };
  if (halo->side == Halo::kStart) send_edges();

  int needed = tile->step == 0 ? 1 : 0;
  for (const bool has : has_neighbour) needed += has ? 1 : 0;
  ++tile->received[halo->step % 2];
  if (tile->received[tile->step % 2] < needed) return;
  take_step(*tile);
  if (tile->step < steps) return send_edges();
  for (int i = 0; i < kTile * kTile; ++i)
    own(i / kTile, i % kTile) = tile->cells[steps % 2][i / kTile + 1][i % kTile + 1];
}
