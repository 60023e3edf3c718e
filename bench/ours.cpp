#include "ours.hpp"

#include <dotcompute/dotcompute.hpp>

#include <cstdio>
#include <cstring>

#include "group_kernels.dc.hpp"
#include "kernels.dc.hpp"

namespace bench {
namespace {

using namespace std::chrono_literals;

/// One problem's buffers and arguments.
class Launch {
 public:
  Launch(const dc::Runtime& runtime, const dc::Queue& queue, const Problem& problem)
      : problem_(problem),
        queue_(queue),
        kernel_((problem.has_barriers() ? runtime.kernel(kernels::scan) : runtime.kernel(kernels::add))
                    .module()
                    .kernel(problem.name)),
        grid_(problem.grid[0], problem.grid[1], problem.grid[2]) {
    if (problem.has_barriers()) grid_ = grid_.group(problem.group[0], problem.group[1], problem.group[2]);
    const dc::KernelBuild build = kernel_.build(queue.device());
    if (!build.remark.empty()) std::fprintf(stderr, "%s: %s\n", problem.name.c_str(), build.remark.c_str());

    for (const Array& input : problem.inputs) {
      std::memcpy(add_buffer(runtime, input).write().data(), input.data(), input.size_bytes());
    }
    for (const Array& expected : problem.expected) add_buffer(runtime, expected);
    clear_outputs();
    for (const Scalar& scalar : problem.scalars)
      std::visit([&](auto value) { arguments_.emplace_back(value); }, scalar);
    for (const dc::Buffer<std::byte>& buffer : buffers_) queue.prefetch(buffer).wait();
  }

  double run(Clock clock) const {
    if (clock == Clock::Wall) return wall_milliseconds([&] { enqueue().wait(); });
    enqueue();
    return queue_.time([&] { enqueue(); }).count();
  }

  void check() {
    clear_outputs();
    enqueue().wait();
    for (std::size_t index = 0; index < problem_.expected.size(); ++index) {
      check_output(problem_, index, buffers_[problem_.inputs.size() + index].read().data());
    }
  }

  /// Launches as an application would, until a variant has settled. Gives up after a minute, or after `patience` if
  /// none has even been begun. Returns how long that took, and what came of it.
  std::string tune(std::chrono::milliseconds patience) const {
    const auto start = std::chrono::steady_clock::now();
    for (long launches = 1;; ++launches) {
      enqueue().wait();
      const std::vector<dc::KernelVariant> variants = kernel_.variants(queue_.device());
      const std::chrono::duration<double> spent = std::chrono::steady_clock::now() - start;
      const bool is_settled = !variants.empty() && variants.back().state == dc::KernelVariant::State::Settled;
      if (!is_settled && spent < (variants.empty() ? patience : 60s)) continue;
      const std::string effort = fixed(spent.count(), 1) + " s, " + std::to_string(launches) + " launches: ";
      if (is_settled) return effort + variants.back().tuning;
      return effort + (variants.empty() ? "no variant" : "NOT SETTLED");
    }
  }

 private:
  dc::Buffer<std::byte>& add_buffer(const dc::Runtime& runtime, const Array& like) {
    const dc::Type& type = kernel_.signature().parameters.at(buffers_.size()).type;
    dc::Buffer<std::byte>& buffer =
        buffers_.emplace_back(runtime.buffer<std::byte>(like.size_bytes(), dc::uninitialized));
    arguments_.push_back(dc::Argument{buffer}.holding({type.scalar, type.size}));
    return buffer;
  }

  void clear_outputs() {
    for (std::size_t index = problem_.inputs.size(); index < buffers_.size(); ++index) {
      std::memset(buffers_[index].write().data(), 0, buffers_[index].size_bytes());
    }
  }

  dc::Event enqueue() const { return queue_.launch(kernel_, grid_, arguments_); }

  const Problem& problem_;
  dc::Queue queue_;
  dc::Kernel kernel_;
  dc::Grid grid_;
  std::vector<dc::Buffer<std::byte>> buffers_;  ///< The inputs, then the outputs.
  std::vector<dc::Argument> arguments_;
};

/// Does not tune if `patience` is zero.
Contestant contestant_on(const char* name, const dc::Runtime& runtime, const dc::Device& device, Clock clock,
                         std::chrono::milliseconds patience) {
  return {name, [=, queue = device.queue()](const Problem& problem) {
            const auto launch = std::make_shared<Launch>(runtime, queue, problem);
            return Trial{[=] { return launch->run(clock); }, [=] { launch->check(); },
                         patience == 0ms ? "" : launch->tune(patience)};
          }};
}

}  // namespace

Ours::Ours(const std::string& spec, Clock clock, Sizes sizes) {
  dc::Options generic_options;
  generic_options.tiers.mode = dc::Tiering::Off;
  const dc::Runtime generic_runtime{generic_options};
  const dc::Device device = generic_runtime.device(spec);
  generic = contestant_on(kGeneric, generic_runtime, device, clock, 0ms);

  dc::Options tuned_options;
  tuned_options.cache.disk_entries = 0;
  if (sizes == Sizes::Small) tuned_options.tiers.hot_time = 1ms;
  const dc::Runtime tuned_runtime{tuned_options};
  tuned = contestant_on(kTuned, tuned_runtime, tuned_runtime.device(spec), clock, sizes == Sizes::Small ? 200ms : 2s);
  tuned.note_heading = "Tuning";

  const dc::DeviceInfo& info = device.info();
  device_name = info.name;
  compute_units = info.compute_units;
  std::printf(
      "Device:     %s, %u compute units, %s\nDotCompute: %s code, its own group size where there are no barriers\n",
      info.name.c_str(), info.compute_units, info.driver.c_str(),
      generic_runtime.kernel(kernels::add).build(device).target.c_str());
}

}  // namespace bench
