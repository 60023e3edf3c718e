// heat [--size N] [--steps N] [--device SPEC]: a stencil whose tiles exchange halos as messages, checked against the
// host.
#include <CLI/CLI.hpp>
#include <chrono>
#include <cstdio>
#include <dotcompute/dotcompute.hpp>

#include "kernels.dc.hpp"

namespace {

std::vector<float> first_plate(int size) {
  std::vector<float> plate(static_cast<std::size_t>(size) * size, 20.F);
  for (int y = size / 4; y < size / 2; ++y) std::fill_n(&plate[y * size + size / 3], size / 2, 500.F);
  return plate;
}

std::vector<float> conduct_on_host(std::vector<float> plate, int size, int steps) {
  std::vector<float> next(plate.size());
  const auto at = [&](int y, int x) { return y < 0 || y == size || x < 0 || x == size ? 0.F : plate[y * size + x]; };
  for (int step = 0; step < steps; ++step) {
    for (int y = 0; y < size; ++y) {
      for (int x = 0; x < size; ++x)
        next[y * size + x] = diffuse(at(y, x), at(y - 1, x), at(y + 1, x), at(y, x - 1), at(y, x + 1));
    }
    plate.swap(next);
  }
  return plate;
}

}  // namespace

int main(int argc, char** argv) try {
  int size = 256;
  int steps = 500;
  std::string spec;
  CLI::App app{"Lets heat spread over a square plate, with a lane of a ring kernel for each tile."};
  app.option_defaults()->always_capture_default();
  app.add_option("--size", size, "Cells along a side: a multiple of 16")->check(CLI::Range(2 * kTile, 4096));
  app.add_option("--steps", steps)->check(CLI::Range(1, 1'000'000));
  app.add_option("--device", spec, "Such as cpu or cuda:1 (default: the best)");
  try {
    app.parse(argc, argv);
    if (size % kTile != 0) throw CLI::ValidationError{"--size", "must be a multiple of 16"};
  } catch (const CLI::ParseError& error) {
    return app.exit(error) == 0 ? 0 : 2;
  }

  const dc::Runtime runtime;
  const dc::Device device = spec.empty() ? runtime.device() : runtime.device(spec);
  auto plate = runtime.buffer<float>(first_plate(size));
  const dc::RingSystem rings{device};
  // A queue holds the start and two steps of each neighbour, so no tile ever waits for room.
  const dc::RingKernel tiles = rings.launch(
      "tiles", kernels::conduct, {.lanes = dc::Index{size / kTile} * (size / kTile), .capacity = 9, .max_sends = 8},
      plate.view(size, size), steps);
  rings.connect("tiles", "tiles");
  const auto start = rings.sender<Halo>("tiles");
  rings.activate();
  const auto began = std::chrono::steady_clock::now();
  start.broadcast({Halo::kStart, 0, {}});
  rings.drain();
  const dc::Milliseconds time = std::chrono::steady_clock::now() - began;
  rings.terminate();

  const std::vector<float> found = plate.to_vector();
  const bool is_right = found == conduct_on_host(first_plate(size), size, steps);
  std::printf(
      "%d steps of %d x %d cells on %s: %s halos, %.1f ms\nThe hottest cell is at %.2f, and the plate %s the host's\n",
      steps, size, size, device.info().id.c_str(), std::to_string(tiles.status().sent).c_str(), time.count(),
      std::ranges::max(found), is_right ? "equals" : "DIFFERS FROM");
  return is_right ? 0 : 1;
} catch (const std::exception& error) {
  std::fprintf(stderr, "heat: %s\n", error.what());
  return 1;
}
