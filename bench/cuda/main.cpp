#include <cstdio>
#include <cstdlib>

#include "chart.hpp"
#include "command_line.hpp"
#include "cuda/peers.hpp"
#include "ours.hpp"

int main(int argc, char** argv) try {
  using namespace bench;
  const Request request = read_command_line(argc, argv, "Times kernels on the first CUDA device: DotCompute and nvcc.",
                                            {{.rounds = 15, .score = Rules::Score::Median}, Sizes::Gpu});
  setenv("CUDA_CACHE_DISABLE", "1", 1);  // The time to tune includes the driver's compiler.

  const Ours ours{"cuda:0", Clock::Device, request.sizes};
  const Contestant nvcc = nvcc_contestant(false);
  const Contestant restricted = nvcc_contestant(true);
  const Contestant copy = memcpy_contestant();
  const Results results = hold_contest(request.rules, {ours.generic, ours.tuned, nvcc, restricted, copy}, request.main);
  print_target("Against nvcc, geometric mean", results, nvcc.name, geometric_mean, 1.25);
  print_target("Against nvcc, worst kernel", results, nvcc.name, worst, 0.97);
  print_target("Bandwidth over memcpy's, worst streaming kernel", results, copy.name, worst, 0.97);
  const Results extra = hold_contest(request.rules, {ours.generic, ours.tuned, nvcc, restricted}, request.extra);
  if (!request.chart.empty()) write_chart(request.chart, results, nvcc.name, ours.device_name);
  return has_failure(results) || has_failure(extra) ? 1 : 0;
} catch (const std::exception& error) {
  std::fprintf(stderr, "bench_cuda: %s\n", error.what());
  return 1;
}
