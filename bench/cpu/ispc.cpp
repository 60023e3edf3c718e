#include <dlfcn.h>

#include <algorithm>
#include <cstdio>
#include <limits>
#include <sstream>
#include <stdexcept>

#include "cpu/host_call.hpp"
#include "cpu/peers.hpp"

namespace bench {

#ifdef BENCH_ISPC_TARGETS
namespace {

bool can_run(const std::string& target, const std::string& architecture) {
  if (target.starts_with("avx2")) return __builtin_cpu_supports("avx2") && __builtin_cpu_supports("fma");
  return architecture != "x86-64-v3" && __builtin_cpu_supports("avx512vl") && __builtin_cpu_supports("avx512bw") &&
         __builtin_cpu_supports("avx512dq");
}

/// Spreads the grid's outermost axis over all cores, by planes, rows or chunks of items.
void spread(const HostCall& call, void* function, const Problem& problem, bool is_dynamic) {
  const int extent = problem.grid[problem.dimensions - 1];
  // A chunk of items is made of whole gangs, of any width.
  const int step = problem.dimensions == 1 ? (extent + 256 * 64 - 1) / (256 * 64) * 64 : 1;
  const auto run_chunk = [&](int begin) { call(function, begin, std::min(begin + step, extent)); };
  if (is_dynamic) {  // NOLINT(bugprone-branch-clone): the pragmas differ.
#pragma omp parallel for schedule(dynamic, extent / step / 512 + 1)
    for (int begin = 0; begin < extent; begin += step) run_chunk(begin);
  } else {
#pragma omp parallel for schedule(static)
    for (int begin = 0; begin < extent; begin += step) run_chunk(begin);
  }
}

Trial quickest_ispc_trial(const std::vector<std::string>& targets, const Problem& problem) {
  const HostCall call{problem};
  Trial best;
  double best_time = std::numeric_limits<double>::infinity();
  for (const std::string& target : targets) {
    std::string symbol = problem.name + "_" + target;
    std::ranges::replace(symbol, '-', '_');
    void* function = dlsym(RTLD_DEFAULT, symbol.c_str());
    if (function == nullptr) throw std::logic_error{"there is no " + symbol};

    const auto scheduled = [&](bool is_dynamic) {
      Trial trial = call.trial([=, &problem] { spread(call, function, problem, is_dynamic); });
      trial.note = target + (is_dynamic ? ", dynamic" : ", static");
      return trial;
    };
    try {
      scheduled(true).check();
    } catch (const std::runtime_error& error) {
      std::fprintf(stderr, "ISPC's %s is left out: %s\n", symbol.c_str(), error.what());
      continue;
    }
    for (const Trial& trial : {scheduled(false), scheduled(true)}) {
      const double time = std::min({trial.run(), trial.run(), trial.run()});
      if (time >= best_time) continue;
      best_time = time;
      best = trial;
    }
  }
  if (!best.run) throw std::runtime_error{"no target gets it right"};
  return best;
}

}  // namespace

std::optional<Contestant> ispc_contestant(const std::string& architecture) {
  std::vector<std::string> targets;
  std::istringstream built{BENCH_ISPC_TARGETS};
  std::string names;
  for (std::string target; std::getline(built, target, ',');) {
    if (can_run(target, architecture)) names += " " + targets.emplace_back(target);
  }
  if (targets.empty()) {
    std::printf("ISPC:       this CPU has no AVX2, so NOT MEASURED\n");
    return std::nullopt;
  }
  std::printf("ISPC:       version " BENCH_ISPC_VERSION ", -O3, on OpenMP's threads, the best of%s\n", names.c_str());
  return Contestant{kIspc, std::bind_front(quickest_ispc_trial, targets), std::not_fn(&Problem::has_barriers),
                    "ISPC's best"};
}
#else
std::optional<Contestant> ispc_contestant(const std::string& /*architecture*/) {
  std::printf("ISPC:       built without it (it needs x86-64, and scripts/setup installs it), so NOT MEASURED\n");
  return std::nullopt;
}
#endif

}  // namespace bench
