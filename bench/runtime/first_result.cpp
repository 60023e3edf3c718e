/// The program whose start bench_runtime times. It writes one result as soon as it has it.
#include <dotcompute/dotcompute.hpp>

#include <cstdio>

#include "kernels.dc.hpp"

int main() try {
  const dc::Runtime runtime;
  const auto a = runtime.buffer<float>({1, 2, 3, 4});
  const auto b = runtime.buffer<float>({10, 20, 30, 40});
  auto sum = runtime.buffer<float>(4);
  runtime.device("cpu").queue().launch(kernels::add, dc::Grid{4}, a, b, sum);
  std::printf("%g\n", sum.get(3));
  return std::fflush(stdout);
} catch (const std::exception& error) {
  std::fprintf(stderr, "bench_first_result: %s\n", error.what());
  return 1;
}
