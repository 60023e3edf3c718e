/// A vector add in Metal source beside the same in C++.
#include <dotcompute/dotcompute.hpp>

#include "addition.hpp"
#include "figures/figure.hpp"
#include "rows.hpp"

namespace bench {
namespace {

struct Twin {
  const char* file;
  const char* head;  ///< Up to where `offset` is added.
};

constexpr Twin kMetal{"add.metal", R"(#include <metal_stdlib>
using namespace metal;
kernel void add(device const float* a, device const float* b, device float* sum, uint i [[thread_position_in_grid]]) {
  sum[i] = a[i] + b[i])"};

constexpr Twin kCpp{"add.cpp", R"(#include <dotcompute/kernel.hpp>
DC_KERNEL void add(dc::Context ctx, dc::Span<const float> a, dc::Span<const float> b, dc::Span<float> sum) {
  const auto i = ctx.global_id.x;
  sum[i] = a[i] + b[i])"};

/// From source to code that is loaded on the device. Each `offset` makes a kernel of its own.
dc::Kernel ready_kernel(const dc::Runtime& runtime, const dc::Device& device, const Twin& twin, int offset) {
  dc::CompileOptions options;
  options.name = twin.file;
  const std::string tail = offset == 0 ? ";\n}\n" : " + " + std::to_string(offset) + ";\n}\n";
  dc::Kernel kernel = runtime.compile(twin.head + tail, options).kernel("add");
  kernel.build(device);
  return kernel;
}

void time_runs(const std::string& backend, const std::string& label, int log_count) {
  const dc::Runtime runtime;
  std::optional<dc::Device> device;
  try {
    device = runtime.device(backend);
  } catch (const dc::Error& error) {
    throw Absent{error.what()};
  }
  const Vectors vectors{1 << log_count};
  Addition addition{*device, vectors};
  const auto contestant = [&](const Twin& twin) {
    const auto launch = [&, kernel = ready_kernel(runtime, *device, twin, 0)] {
      return addition.queue.launch(kernel, dc::Grid{vectors.sum.size()}, addition.a, addition.b, addition.sum);
    };
    dc::fill(addition.queue, addition.sum, 0.0F);
    launch();
    require(addition.sum.to_vector() == vectors.sum, twin.file);
    return [launch] { return seconds_each(10, [&] { launch().wait(); }); };
  };
  const std::vector<double> times = medians(15, {contestant(kMetal), contestant(kCpp)});
  print({"Metal source: add 2^" + std::to_string(log_count) + " floats, " + label,
         kMicroseconds,
         {},
         times[0],
         times[1],
         "its C++ twin"});
}

}  // namespace

void metal_compile() {
  const dc::Runtime runtime;
  const dc::Device device = runtime.device("cpu");
  int offset = 0;
  const auto contestant = [&](const Twin& twin) {
    return [&] {
      std::optional<dc::Kernel> kernel;
      const double seconds = seconds_each(1, [&] { kernel = ready_kernel(runtime, device, twin, ++offset); });
      std::vector<float> value{1};
      device.queue().launch(*kernel, dc::Grid{1}, value, value, value);
      require(value[0] == static_cast<float>(2 + offset), twin.file);
      return seconds;
    };
  };
  const std::vector<double> times = medians(9, {contestant(kMetal), contestant(kCpp)});
  print({"Metal source: compile, compiler running",
         kMilliseconds,
         {Target::Under, 150},
         times[0],
         times[1],
         "its C++ twin"});
}

void metal_cpu() {
  time_runs("cpu", "CPU", 16);
  time_runs("cpu", "CPU", 24);
}

void metal_cuda() { time_runs("cuda", "CUDA", 26); }

}  // namespace bench
