#include <dotcompute/dotcompute.hpp>

#include <cstdio>
#include <vector>

#include "kernels.dc.hpp"  // generated from kernels.cpp

int main() {
  dc::Runtime runtime;
  dc::Queue queue = runtime.device().queue();  // the best device

  dc::Buffer<float> a = runtime.buffer<float>(std::vector<float>{1, 2, 3, 4});
  dc::Buffer<float> b = runtime.buffer<float>(std::vector<float>{10, 20, 30, 40});
  dc::Buffer<float> sum = runtime.buffer<float>(4);
  queue.launch(kernels::vector_add, dc::Grid{sum.size()}, a, b, sum);

  for (float value : sum.to_vector()) std::printf("%g\n", value);  // 11 22 33 44
}
