#include <dlfcn.h>
#include <spawn.h>
#include <sys/wait.h>
#include <unistd.h>

#include <cstdio>
#include <cstdlib>
#include <filesystem>
#include <fstream>
#include <stdexcept>

#include "cpu/host_call.hpp"
#include "cpu/peers.hpp"
#include "peer_sources.hpp"

namespace bench {
namespace {

bool succeeds(std::vector<std::string> command) {
  std::vector<char*> words(command.size() + 1);
  for (std::size_t i = 0; i < command.size(); ++i) words[i] = command[i].data();
  pid_t child = 0;
  int status = 0;
  return posix_spawnp(&child, words[0], nullptr, nullptr, words.data(), environ) == 0 &&
         waitpid(child, &status, 0) == child && status == 0;
}

/// The library stays loaded, as OpenMP's threads run its code until the process ends.
void* build_library(const std::string& compiler, const std::string& architecture, const std::string& preference) {
  std::string folder = std::filesystem::temp_directory_path() / "dotcompute-bench-XXXXXX";
  if (mkdtemp(folder.data()) == nullptr) throw std::runtime_error{"cannot create " + folder};
  const std::string source = folder + "/kernels.cpp";
  const std::string path = folder + "/kernels.so";
  std::ofstream{source} << kOpenMpSource;

  // A kernel sets no errno, so the peer need not either.
  std::vector<std::string> command = {compiler, "-O3", "-march=" + architecture, "-fopenmp", "-fno-math-errno"};
  if (!preference.empty()) command.push_back(preference);
  std::printf("OpenMP:    ");
  for (const std::string& word : command) std::printf(" %s", word.c_str());
  command.insert(command.end(), {"-shared", "-fPIC", source, "-o", path});
  void* library = succeeds(command) ? dlopen(path.c_str(), RTLD_NOW) : nullptr;
  std::filesystem::remove_all(folder);
  if (library == nullptr) throw std::runtime_error{"cannot build the OpenMP peer with '" + compiler + "'; see --help"};
  std::printf(", version %s\n", *static_cast<const char**>(dlsym(library, "compiler_version")));
  return library;
}

Trial quickest_openmp_trial(const std::vector<void*>& libraries, const Problem& problem) {
  const HostCall call{problem};
  Trial best;
  double best_time = 0;
  for (void* library : libraries) {
    void* function = dlsym(library, problem.name.c_str());
    if (function == nullptr) throw std::logic_error{"there is no " + problem.name};
    const Trial trial = call.trial([=] { call(function); });
    const double time = libraries.size() > 1 ? std::min(trial.run(), trial.run()) : 0;
    if (!best.run || time < best_time) std::tie(best, best_time) = std::pair{trial, time};
  }
  return best;
}

}  // namespace

Contestant openmp_contestant(const std::string& compiler, const std::string& architecture) {
  std::vector<void*> libraries{build_library(compiler, architecture, "")};
#ifdef __x86_64__
  // For most processors with AVX-512, g++ keeps to 256 bits unless it is told otherwise.
  if (__builtin_cpu_supports("avx512f") && architecture != "x86-64-v3") {
    libraries.push_back(build_library(compiler, architecture, "-mprefer-vector-width=512"));
  }
#endif
  return {kOpenMp, std::bind_front(quickest_openmp_trial, libraries), std::not_fn(&Problem::has_barriers)};
}

}  // namespace bench
