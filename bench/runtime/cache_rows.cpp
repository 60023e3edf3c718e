#include <dotcompute/dotcompute.hpp>

#include <array>
#include <random>

#include "figures/figure.hpp"
#include "pocl.hpp"
#include "rows.hpp"

namespace bench {
namespace {

/// A vector add, which `offset` makes a kernel of its own.
std::string source_of(int offset) {
  return "#include <dotcompute/kernel.hpp>\n"
         "DC_KERNEL void add(dc::Context ctx, dc::Span<const float> a, dc::Span<const float> b, dc::Span<float> sum) "
         "{\n"
         "  const auto i = ctx.global_id.x;\n"
         "  if (i < sum.size()) sum[i] = a[i] + b[i] + " +
         std::to_string(offset) + ";\n}\n";
}

/// From source to code that is loaded on the device.
dc::Kernel ready_kernel(const dc::Runtime& runtime, const dc::Device& device, const std::string& source) {
  dc::Kernel kernel = runtime.compile(source).kernel("add");
  kernel.build(device);
  return kernel;
}

void check_kernel(const dc::Device& device, const dc::Kernel& kernel, int offset) {
  const std::array<float, 1> a = {1};
  std::array<float, 1> sum = {0};
  device.queue().launch(kernel, dc::Grid{1}, a, a, sum);
  require(sum[0] == static_cast<float>(2 + offset), "a compiled kernel");
}

double seconds_to_kernel(const dc::Runtime& runtime, int offset, int count = 1) {
  const dc::Device device = runtime.device("cpu");
  const std::string source = source_of(offset);
  std::optional<dc::Kernel> kernel;
  const double seconds = seconds_each(count, [&] { kernel = ready_kernel(runtime, device, source); });
  check_kernel(device, *kernel, offset);
  return seconds;
}

}  // namespace

void cache_levels() {
  const dc::Runtime runtime;
  int offset = 0;
  const auto compile = [&] { return seconds_to_kernel(runtime, ++offset); };
  const auto from_memory = [&] { return seconds_to_kernel(runtime, 1, 1000); };
  const auto from_disk = [&] {
    const dc::Runtime fresh;
    const double seconds = seconds_to_kernel(fresh, 1);
    require(fresh.cache_statistics().disk_hits != 0 && fresh.cache_statistics().misses == 0, "the disk cache");
    return seconds;
  };
  Figure miss{
      "Cache: compile, with the compiler running", kMilliseconds, {Target::Under, 50}, medians(9, {compile})[0]};
  Figure disk{"Cache: hit on disk", kMilliseconds, {Target::Under, 1}, medians(21, {from_disk})[0]};
  print({"Cache: hit in memory", kMicroseconds, {Target::Under, 4}, medians(15, {from_memory})[0]});
  try {
    Pocl pocl;
    miss.peer = medians(3, {[&] { return pocl.build(++offset); }})[0];
    miss.peer_name = "PoCL, clBuildProgram";
    disk.peer = medians(3, {[&] { return pocl.build(offset); }})[0];
    disk.peer_name = "PoCL, from its cache";
  } catch (const Absent&) {
    miss.peer = disk.peer = std::nullopt;  // The targets do not depend on them.
  }
  print(disk);
  print(miss);
}

void cache_mixed() {
  constexpr int kKernels = 24;
  constexpr int kRestarts = 4;
  constexpr int kRequests = 250;
  std::array<double, kKernels> weights;
  for (int rank = 0; rank < kKernels; ++rank) weights[rank] = 1.0 / (rank + 1);
  std::discrete_distribution<int> popularity{weights.begin(), weights.end()};
  std::mt19937 random{1};

  // A request is a hit only if nothing had to be compiled for it, however many entries it looked up.
  int hits = 0;
  for (int restart = 0; restart < kRestarts; ++restart) {
    const dc::Runtime runtime;
    for (int request = 0; request < kRequests; ++request) {
      const std::uint64_t misses = runtime.cache_statistics().misses;
      seconds_to_kernel(runtime, popularity(random));
      if (runtime.cache_statistics().misses == misses) ++hits;
    }
  }
  require(hits < kRestarts * kRequests, "the statistics of an empty cache");
  print({"Cache: hits in a mixed workload", kPercent, {Target::Over, 95}, 1.0 * hits / (kRestarts * kRequests)});
}

}  // namespace bench
