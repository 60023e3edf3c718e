#pragma once

#include <dotcompute/dotcompute.hpp>

#include "figures/figure.hpp"
#include "kernels.dc.hpp"

namespace bench {

/// Three buffers on a device, and their addition.
struct Adder {
  Adder(const char* device, dc::Index count)
      : queue(open(device)),
        a(queue.buffer(std::vector<float>(count, 1))),
        b(queue.buffer(std::vector<float>(count, 2))),
        sum(queue.buffer<float>(count)) {
    launch();
    require(sum.get(count - 1) == 3, "the addition");
  }

  static dc::Queue open(const char* device) {
    try {
      return dc::Runtime{}.device(device).queue();
    } catch (const dc::DeviceNotFoundError& error) {
      throw Absent{error.what()};
    }
  }
  dc::Event launch() { return queue.launch(kernels::vector_add, dc::Grid{sum.size()}, a, b, sum); }

  dc::Queue queue;
  dc::Buffer<float> a, b, sum;
};

void cost_when_off();
void cost_of_instruments(const char* device);
void cost_in_threads();
void memory_growth(const char* device);
void agreement_with_events();

}  // namespace bench
