#include "ours.hpp"

#include <dotcompute/dotcompute.hpp>

#include <cstdio>
#include <cstring>

#include "group_kernels.dc.hpp"
#include "kernels.dc.hpp"
#include "particles.hpp"

namespace bench {
namespace {

struct Launcher {
  dc::Runtime runtime;
  dc::Queue queue;
  Clock clock;

  template <class T>
  dc::Buffer<T> input(const std::vector<float>& values) const {
    dc::Buffer<T> buffer = runtime.buffer<T>(values.size() * sizeof(float) / sizeof(T), dc::uninitialized);
    std::memcpy(buffer.write().data(), values.data(), buffer.size_bytes());
    return buffer;
  }

  template <class T>
  dc::Buffer<T> output(const Problem& problem) const {
    return runtime.buffer<T>(problem.output_bytes() / sizeof(T));
  }

  template <class T, class Handle, class... Arguments>
  Trial trial(const Problem& problem, const dc::Buffer<T>& result, Handle kernel, Arguments... arguments) const {
    const dc::KernelBuild build = runtime.kernel(kernel).build(queue.device());
    if (!build.remark.empty()) std::fprintf(stderr, "%s: %s\n", problem.name.c_str(), build.remark.c_str());
    const bool is_flat = problem.dimensions == 1;
    dc::Grid grid{problem.items, is_flat ? 1 : problem.items};
    if (problem.group != 0) grid = grid.group(problem.group, is_flat ? 1 : problem.group);
    return {[=, queue = queue, clock = clock]() mutable {
              const auto launch = [&] { return queue.launch(kernel, grid, arguments...); };
              if (clock == Clock::Wall) return wall_milliseconds([&] { launch().wait(); });
              launch();
              return queue.time(launch).count();
            },
            [=, queue = queue, result = result]() mutable {
              std::memset(static_cast<void*>(result.write().data()), 0, result.size_bytes());
              queue.launch(kernel, grid, arguments...);
              const dc::HostView<const T> view = result.read();
              const auto bytes = std::as_bytes(std::span{view.data(), view.size()});
              return std::vector<std::byte>(bytes.begin(), bytes.end());
            }};
  }

  Trial operator()(const Problem& problem) const {
    const auto floats = [&](int index) { return input<float>(problem.inputs[index]); };
    if (problem.kernel == Kernel::Mandelbrot) {
      const auto counts = output<int>(problem);
      return trial(problem, counts, kernels::mandelbrot, counts, problem.n, problem.limit);
    }
    if (problem.kernel == Kernel::Histogram) {
      const auto counts = output<int>(problem);
      return trial(problem, counts, kernels::histogram, floats(0), counts, problem.n);
    }
    if (problem.kernel == Kernel::NBody) {
      const auto accelerations = output<Acceleration>(problem);
      return trial(problem, accelerations, kernels::nbody, input<Body>(problem.inputs[0]), accelerations, problem.n);
    }
    const auto out = output<float>(problem);
    switch (problem.kernel) {
      case Kernel::Add: return trial(problem, out, kernels::add, floats(0), floats(1), out);
      case Kernel::Scale: return trial(problem, out, kernels::scale, floats(0), out, problem.factor);
      case Kernel::Matmul: return trial(problem, out, kernels::matmul, floats(0), floats(1), out, problem.n);
      case Kernel::TiledMatmul: return trial(problem, out, kernels::tiled_matmul, floats(0), floats(1), out, problem.n);
      case Kernel::TreeReduction: return trial(problem, out, kernels::tree_reduction, floats(0), out, problem.n);
      case Kernel::Scan: return trial(problem, out, kernels::scan, floats(0), out, problem.n);
      default: return trial(problem, out, kernels::convolve, floats(0), floats(1), out, problem.n, problem.radius);
    }
  }
};

}  // namespace

Contestant dotcompute_contestant(const dc::Runtime& runtime, const dc::Device& device, Clock clock) {
  const dc::DeviceInfo& info = device.info();
  std::printf("Device:     %s, %u compute units, %s\nDotCompute: %s code, its default group size in the plain suite\n",
              info.name.c_str(), info.compute_units, info.driver.c_str(),
              runtime.kernel(kernels::add).build(device).target.c_str());
  return {"DotCompute", Launcher{runtime, device.queue(), clock}};
}

}  // namespace bench
