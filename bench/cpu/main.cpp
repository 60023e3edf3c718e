#include <CLI/CLI.hpp>
#include <cstdio>

#include "cpu/peers.hpp"
#include "ours.hpp"

int main(int argc, char** argv) try {
  using namespace bench;
  Rules rules{.rounds = 5, .shares_cores = true, .mean_ratio_limit = 1.0 / 3, .single_ratio_limit = 1.2};
  std::string compiler = "g++";
  std::string architecture = "native";
  CLI::App app{"Times five kernels on the CPU: DotCompute, OpenMP and PoCL. DOTCOMPUTE_TARGETS=avx2 picks our ISA."};
  app.add_option("--rounds", rules.rounds, "Timed runs of each kernel")->check(CLI::Range(1, 1000));
  app.add_option("--compiler", compiler, "Builds the OpenMP peer")->capture_default_str();
  app.add_option("--march", architecture, "The OpenMP peer's architecture")->capture_default_str();
  CLI11_PARSE(app, argc, argv);

  const dc::Runtime runtime;
  std::vector contestants = {dotcompute_contestant(runtime, runtime.device("cpu"), Clock::Wall),
                             openmp_contestant(compiler, architecture)};
  if (const std::optional<Contestant> pocl = pocl_contestant()) {
    contestants.push_back(*pocl);
  } else {
    std::printf("PoCL:       not installed, so NOT MEASURED\n");
  }
  hold_contest(rules, contestants,
               {[] { return add(24); }, [] { return matmul(768); }, [] { return mandelbrot(768, 256); },
                [] { return nbody(8192); }, [] { return convolve(2048, 2); }});
  return 0;
} catch (const std::exception& error) {
  std::fprintf(stderr, "bench_cpu: %s\n", error.what());
  return 1;
}
