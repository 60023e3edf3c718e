#include <dotcompute/dotcompute.hpp>

#include <cstdio>

#include "kernels.dc.hpp"

int main() {
  const dc::Runtime runtime;
  const dc::Queue queue = runtime.device().queue();
  const dc::Buffer<int> x = runtime.buffer<int>({1, 2, 3});
  dc::Buffer<int> y = runtime.buffer<int>(x.size());
  const Line line{.slope = 10, .offset = 5};
  queue.launch(mine::evaluate, dc::Grid{x.size()}, line, x, y);
  std::printf("%d %d %d\n", y.get(0), y.get(1), y.get(2));
}
