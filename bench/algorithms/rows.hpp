#pragma once

#include <dotcompute/dotcompute.hpp>

#include <cmath>
#include <functional>
#include <string>

#include "figures/figure.hpp"

namespace bench {

void cpu_algorithms();
void cpu_queries();
void cpu_workloads();
void cuda_algorithms();
void cuda_libraries();
void cuda_queries();
void cuda_workloads();

/// Throws `Absent` if there is none.
dc::Queue queue_on(const dc::Runtime& runtime, const char* device);
/// From -1 up to 1.
dc::Buffer<float> random_floats(const dc::Queue& queue, dc::Index count, unsigned seed = 1);

/// The time of a call on the host's clock, after `prepare`.
inline std::function<double()> on_host(
    const std::function<void()>& work, int calls = 1, const std::function<void()>& prepare = [] {}) {
  return [=] {
    prepare();
    return seconds_each(calls, work);
  };
}

inline bool is_near(double found, double expected, double tolerance) {
  return std::abs(found - expected) <= tolerance * std::abs(expected);
}

}  // namespace bench
