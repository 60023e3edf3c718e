#include <cstdio>
#include <stdexcept>

#include "chart.hpp"
#include "command_line.hpp"
#include "cpu/peers.hpp"
#include "cpu/scaling.hpp"
#include "opencl/direct.hpp"
#include "ours.hpp"

int main(int argc, char** argv) try {
  using namespace bench;
  std::string compiler = "g++";
  std::string architecture = "native";
  std::string scaling = "on";
  std::string role;
  const Request request = read_command_line(
      argc, argv, "Times kernels on the CPU: DotCompute, ISPC, OpenMP and PoCL. DOTCOMPUTE_TARGETS=avx2 picks our ISA.",
      {{.rounds = 5, .shares_cores = true}, Sizes::Cpu},
      {{"--compiler", &compiler, "Builds the OpenMP peer"},
       {"--march", &architecture, "The OpenMP peer's architecture; x86-64-v3 also keeps ISPC to AVX2"},
       {"--scaling", &scaling, "off leaves out the times on one core"},
       {kRoleOption, &role, ""}});
  if (scaling != "on" && scaling != "off") throw std::invalid_argument{"--scaling takes on or off, not " + scaling};

  const Ours ours{"cpu", Clock::Wall, request.sizes};
  if (role == kOneCoreRole) {
    serve_one_core(ours.tuned, openmp_contestant(compiler, architecture), request.main.entries.at(0).make());
    return 0;
  }

  std::vector<Contestant> contestants = {ours.generic, ours.tuned};
  const std::optional<Contestant> ispc = ispc_contestant(architecture);
  if (ispc) contestants.push_back(*ispc);
  contestants.push_back(openmp_contestant(compiler, architecture));
  std::vector<Contestant> with_barriers = {ours.generic, ours.tuned};
  if (const std::optional<Contestant> pocl = pocl_contestant()) {
    contestants.push_back(*pocl);
    with_barriers.push_back(*pocl);
  } else {
    std::printf("PoCL:       not installed, so NOT MEASURED\n");
  }

  const Results results = hold_contest(request.rules, contestants, request.main);
  const Results computing = without_memory_bound(results);
  print_target("Against ISPC, geometric mean", results, kIspc, geometric_mean, 1.2);
  print_target("Against ISPC, worst kernel", results, kIspc, worst, 0.9);
  print_target("Against OpenMP where not memory-bound, geometric mean", computing, kOpenMp, geometric_mean, 7);
  print_target("Against PoCL where not memory-bound, geometric mean", computing, kPocl, geometric_mean, 7);
  const Results extra = hold_contest(request.rules, with_barriers, request.extra);
  if (!request.chart.empty()) {
    write_chart(request.chart, results, ispc ? kIspc : kOpenMp,
                ours.device_name + ", " + std::to_string(ours.compute_units) + " cores");
  }

  std::vector<std::string> arguments = {"--compiler", compiler, "--march", architecture};
  if (request.sizes == Sizes::Small) arguments.emplace_back("--small");
  const bool has_scaled = scaling == "off" || print_scaling(results, arguments);
  return has_failure(results) || has_failure(extra) || !has_scaled ? 1 : 0;
} catch (const std::exception& error) {
  std::fprintf(stderr, "bench_cpu: %s\n", error.what());
  return 1;
}
