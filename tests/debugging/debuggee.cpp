/// debuggee [SOURCE LEVEL]: runs the kernels of kernels.cpp on the CPU, as generated or as compiled from SOURCE.
#include <dotcompute/dotcompute.hpp>

#include <fstream>
#include <iostream>
#include <numeric>
#include <sstream>

#include "kernels.dc.hpp"

namespace {

dc::Module compile(dc::Runtime& runtime, dc::Queue& queue, const char* path, int level) {
  // A module that has come and gone leaves its file descriptor to the next.
  queue.launch(runtime.compile("#include <dotcompute/kernel.hpp>\nDC_KERNEL void k() {}").kernel("k"), dc::Grid{1})
      .wait();

  std::ostringstream source;
  source << std::ifstream{path}.rdbuf();
  dc::CompileOptions options;
  options.name = path;
  options.optimization = level;
  options.debug_info = true;
  return runtime.compile(source.str(), options);
}

}  // namespace

int main(int argc, char** argv) try {
  dc::Runtime runtime;
  dc::Queue queue = runtime.device("cpu").queue();
  std::vector<float> in(66);
  std::iota(in.begin(), in.end(), 0.0F);
  std::vector<float> smoothed(64);
  std::vector<float> reversed(64);
  const auto run = [&](const auto& smooth, const auto& reverse) {
    queue.launch(smooth, dc::Grid{64}.group(16), in, smoothed, 3);
    queue.launch(reverse, dc::Grid{64}.group(4), in, reversed, 2);
  };
  if (argc == 3) {
    const dc::Module module = compile(runtime, queue, argv[1], std::stoi(argv[2]));
    run(module.kernel("smooth"), module.kernel("reverse"));
  } else {
    run(kernels::smooth, kernels::reverse);
  }
  std::cout << "results " << smoothed[37] << " " << reversed[37] << "\n";
  return 0;
} catch (const std::exception& error) {
  std::cerr << error.what() << "\n";
  return 1;
}
