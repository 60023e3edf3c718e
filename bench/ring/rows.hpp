/// Each row prints its figures, or throws `Absent`. It has a process to itself.
#pragma once

#include <chrono>
#include <dotcompute/dotcompute.hpp>
#include <string>

#include "figures/figure.hpp"

namespace bench {

inline constexpr std::chrono::seconds kPatience{20};

inline dc::Device find_device(const dc::Runtime& runtime, const std::string& spec) {
  try {
    return runtime.device(spec);
  } catch (const dc::DeviceNotFoundError& error) {
    throw Absent{error.what()};
  }
}

void round_trip(const std::string& spec);
void hops(const std::string& spec);
void barriers(const std::string& spec);
void shutdown(const std::string& spec);
void neighbours(const std::string& spec);

void between_kernels(const std::string& spec);
void from_host(const std::string& spec);

void million_edges(const std::string& spec);

}  // namespace bench
