#include <dlfcn.h>
#include <spawn.h>
#include <sys/wait.h>
#include <unistd.h>

#include <cstdio>
#include <cstdlib>
#include <cstring>
#include <filesystem>
#include <fstream>
#include <memory>
#include <stdexcept>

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

/// Aligned to a cache line, as the other contestants' buffers are.
std::shared_ptr<void> allocate(std::size_t bytes) {
  void* memory = nullptr;
  if (posix_memalign(&memory, 64, bytes) != 0) throw std::bad_alloc{};
  return {std::memset(memory, 0, bytes), std::free};
}

template <class... Arguments>
void call(void* function, Arguments... arguments) {
  reinterpret_cast<void (*)(Arguments...)>(function)(arguments...);
}

Trial prepare(void* library, const Problem& problem) {
  void* function = dlsym(library, problem.name.c_str());
  if (function == nullptr) throw std::logic_error{"the OpenMP peer has no " + problem.name};
  std::vector<std::shared_ptr<void>> inputs;
  for (const std::vector<float>& values : problem.inputs) {
    const std::size_t bytes = values.size() * sizeof(float);
    std::memcpy(inputs.emplace_back(allocate(bytes)).get(), values.data(), bytes);
  }
  const std::shared_ptr<void> output = allocate(problem.output_bytes());

  const auto launch = [=, &problem] {
    switch (problem.kernel) {
      case Kernel::Mandelbrot: return call(function, output.get(), problem.n, problem.limit);
      case Kernel::NBody: return call(function, inputs[0].get(), output.get(), problem.n);
      case Kernel::Convolve:
        return call(function, inputs[0].get(), inputs[1].get(), output.get(), problem.n, problem.radius);
      default: return call(function, inputs[0].get(), inputs[1].get(), output.get(), problem.n);
    }
  };
  return {[=] { return wall_milliseconds(launch); },
          [=, &problem] {
            std::memset(output.get(), 0, problem.output_bytes());
            launch();
            const auto* bytes = static_cast<const std::byte*>(output.get());
            return std::vector(bytes, bytes + problem.output_bytes());
          }};
}

}  // namespace

Contestant openmp_contestant(const std::string& compiler, const std::string& architecture) {
  return {"OpenMP", std::bind_front(prepare, build_library(compiler, architecture))};
}

}  // namespace bench
