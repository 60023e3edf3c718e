#pragma once

#include <dotcompute/dotcompute.hpp>

#include <vector>

#include "kernels.dc.hpp"

namespace bench {

/// The inputs and the right result of a vector add.
struct Vectors {
  explicit Vectors(int count) : a(count), b(count), sum(count) {
    for (int i = 0; i < count; ++i) {
      a[i] = static_cast<float>(i % 1000 + 1);
      b[i] = static_cast<float>(i % 7);
      sum[i] = a[i] + b[i];
    }
  }

  std::vector<float> a, b, sum;
};

/// Our side of that, on a queue of its own.
struct Addition {
  Addition(const dc::Device& device, const Vectors& vectors)
      : queue(device.queue()),
        a(queue.buffer(vectors.a)),
        b(queue.buffer(vectors.b)),
        sum(queue.buffer<float>(vectors.sum.size())) {}

  dc::Event launch() { return queue.launch(kernels::add, dc::Grid{sum.size()}, a, b, sum); }

  dc::Queue queue;
  dc::Buffer<float> a, b, sum;
};

}  // namespace bench
