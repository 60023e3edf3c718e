#include <cstdio>

#include "chart.hpp"
#include "command_line.hpp"
#include "opencl/direct.hpp"
#include "ours.hpp"

int main(int argc, char** argv) try {
  using namespace bench;
  std::string spec = "opencl";
  const Request request = read_command_line(
      argc, argv, "Times kernels on an OpenCL device: DotCompute's OpenCL C, and the same kernels written in it.",
      {{.rounds = 15, .score = Rules::Score::Median}, Sizes::Gpu}, {{"--device", &spec, "Such as opencl:1"}});

  const Ours ours{spec, Clock::Device, request.sizes};
  const Contestant direct = direct_opencl_contestant(ours.device_name, false);
  const Contestant exact = direct_opencl_contestant(ours.device_name, true);
  const std::vector contestants = {ours.generic, ours.tuned, direct, exact};
  const Results results = hold_contest(request.rules, contestants, request.main);
  for (const std::string& peer : {direct.name, exact.name}) {
    print_target("Against " + peer + ", geometric mean", results, peer, geometric_mean, 1 / 1.15);
    print_target("Against " + peer + ", worst kernel", results, peer, worst, 1 / 1.5);
  }
  const Results extra = hold_contest(request.rules, contestants, request.extra);
  if (!request.chart.empty()) write_chart(request.chart, results, exact.name, ours.device_name);
  return has_failure(results) || has_failure(extra) ? 1 : 0;
} catch (const std::exception& error) {
  std::fprintf(stderr, "bench_opencl: %s\n", error.what());
  return 1;
}
