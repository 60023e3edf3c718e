#pragma once

#include <dotcompute/profile.hpp>

#include <cstdint>
#include <map>
#include <string>
#include <unordered_map>
#include <vector>

#include "runtime/memory/range_set.hpp"
#include "telemetry/profiler/tables.hpp"

namespace dc::detail::telemetry {

/// Finds what a program could do better. It keeps the histories that the tables lack. For one thread at a time.
class Advisor {
 public:
  /// `kernel` is the one that it is for, or empty.
  void add_transfer(const Activity& transfer, std::string_view kernel);
  void add_transfer_time(const Activity& transfer);
  /// Or a hit in the cache.
  void add_compile(const Activity& compile);

  /// The costliest first.
  std::vector<Advice> advice(const Tables& tables) const;

 private:
  struct Traffic {
    std::string name;
    std::string device;
    std::string kernel;
    Range on_host{0, 0};        ///< Spans what has come to the host since the last round trip,
    std::uintptr_t origin = 0;  ///< and where that would put the buffer's first byte.
    std::uint64_t round_trips = 0;
    std::uint64_t bytes = 0;
    std::uint64_t largest = 0;
    Milliseconds device_time{};
    Milliseconds host_time{};
  };
  /// One text with one set of options.
  struct Source {
    std::string name;
    std::string kernels;
    std::uint64_t compiles = 0;
    std::uint64_t hits = 0;
    Milliseconds time{};
  };

  void advise_on_buffers(std::vector<Advice>& all) const;
  void advise_on_sources(std::vector<Advice>& all) const;

  std::unordered_map<std::uint64_t, Traffic> buffers_;
  std::unordered_map<std::uint64_t, Source> sources_;
};

}  // namespace dc::detail::telemetry
