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
void* build_library(const std::string& compiler, const std::string& architecture) {
  std::string folder = std::filesystem::temp_directory_path() / "dotcompute-bench-XXXXXX";
  if (mkdtemp(folder.data()) == nullptr) throw std::runtime_error{"cannot create " + folder};
  const std::string source = folder + "/kernels.cpp";
  const std::string path = folder + "/kernels.so";
  std::ofstream{source} << kOpenMpSource;

  // A kernel sets no errno, so the peer need not either.
  std::vector<std::string> command = {compiler, "-O3", "-march=" + architecture, "-fopenmp", "-fno-math-errno"};
  std::printf("OpenMP:    ");
  for (const std::string& word : command) std::printf(" %s", word.c_str());
  command.insert(command.end(), {"-shared", "-fPIC", source, "-o", path});
  void* library = succeeds(command) ? dlopen(path.c_str(), RTLD_NOW) : nullptr;
  std::filesystem::remove_all(folder);
  if (library == nullptr) throw std::runtime_error{"cannot build the OpenMP peer with '" + compiler + "'; see --help"};
  std::printf(", version %s\n", *static_cast<const char**>(dlsym(library, "compiler_version")));
  return library;
}

Trial openmp_trial(void* library, const Problem& problem) {
  void* function = dlsym(library, problem.name.c_str());
  if (function == nullptr) throw std::logic_error{"there is no " + problem.name};
  const HostCall call{problem};
  return call.trial([=] { call(function); });
}

}  // namespace

Contestant openmp_contestant(const std::string& compiler, const std::string& architecture) {
  return {kOpenMp, std::bind_front(openmp_trial, build_library(compiler, architecture)),
          std::not_fn(&Problem::has_barriers)};
}

}  // namespace bench
