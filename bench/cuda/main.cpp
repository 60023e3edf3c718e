#include <cuda_runtime_api.h>

#include <CLI/CLI.hpp>
#include <cstdio>
#include <memory>
#include <stdexcept>

#include "cuda/nvcc_kernels.hpp"
#include "ours.hpp"

namespace bench {
namespace {

void check(cudaError_t status, const char* call) {
  if (status != cudaSuccess) throw std::runtime_error{std::string{call} + ": " + cudaGetErrorString(status)};
}

/// The peer's side of one problem, through the CUDA runtime.
class NvccTrial {
 public:
  explicit NvccTrial(const Problem& problem) : problem_(problem) {
    for (const std::vector<float>& values : problem.inputs) {
      const std::size_t bytes = values.size() * sizeof(float);
      check(cudaMemcpy(allocate(bytes), values.data(), bytes, cudaMemcpyHostToDevice), "cudaMemcpy");
    }
    check(cudaMemset(allocate(problem.output_bytes()), 0, problem.output_bytes()), "cudaMemset");
    check(cudaDeviceSynchronize(), "cudaDeviceSynchronize");
    check(cudaStreamCreateWithFlags(&stream_, cudaStreamNonBlocking), "cudaStreamCreate");
    check(cudaEventCreate(&start_), "cudaEventCreate");
    check(cudaEventCreate(&stop_), "cudaEventCreate");
  }
  NvccTrial(const NvccTrial&) = delete;
  NvccTrial& operator=(const NvccTrial&) = delete;
  ~NvccTrial() {
    cudaEventDestroy(stop_);
    cudaEventDestroy(start_);
    cudaStreamDestroy(stream_);
    for (void* buffer : buffers_) cudaFree(buffer);
  }

  /// Timed as `Clock::Device` says.
  double run() {
    launch();
    check(cudaEventRecord(start_, stream_), "cudaEventRecord");
    launch();
    check(cudaEventRecord(stop_, stream_), "cudaEventRecord");
    check(cudaEventSynchronize(stop_), "cudaEventSynchronize");
    float milliseconds = 0;
    check(cudaEventElapsedTime(&milliseconds, start_, stop_), "cudaEventElapsedTime");
    return milliseconds;
  }

  std::vector<std::byte> output() {
    check(cudaMemsetAsync(buffers_.back(), 0, problem_.output_bytes(), stream_), "cudaMemsetAsync");
    launch();
    check(cudaStreamSynchronize(stream_), "cudaStreamSynchronize");
    std::vector<std::byte> bytes(problem_.output_bytes());
    check(cudaMemcpy(bytes.data(), buffers_.back(), bytes.size(), cudaMemcpyDeviceToHost), "cudaMemcpy");
    return bytes;
  }

 private:
  void* allocate(std::size_t bytes) {
    check(cudaMalloc(&buffers_.emplace_back(), bytes), "cudaMalloc");
    return buffers_.back();
  }

  void launch() {
    int n = problem_.n;
    int integer = problem_.kernel == Kernel::Mandelbrot ? problem_.limit : problem_.radius;
    float factor = problem_.factor;
    std::vector<void*> arguments;
    arguments.reserve(buffers_.size() + 2);
    for (void*& buffer : buffers_) arguments.push_back(&buffer);
    arguments.push_back(&n);
    if (problem_.kernel == Kernel::Scale) arguments.push_back(&factor);
    if (problem_.kernel == Kernel::Mandelbrot || problem_.kernel == Kernel::Convolve) arguments.push_back(&integer);

    const bool flat = problem_.dimensions == 1;
    const unsigned side = problem_.group;
    const unsigned items = problem_.items;
    const dim3 usual = flat ? dim3{256} : dim3{32, 8};
    const dim3 block = side == 0 ? usual : dim3{side, flat ? 1 : side};
    const dim3 grid{(items + block.x - 1) / block.x, flat ? 1 : (items + block.y - 1) / block.y};
    check(cudaLaunchKernel(nvcc_kernel(problem_.kernel), grid, block, arguments.data(), 0, stream_), "the launch");
  }

  const Problem& problem_;
  std::vector<void*> buffers_;  ///< The output comes last.
  cudaStream_t stream_ = nullptr;
  cudaEvent_t start_ = nullptr;
  cudaEvent_t stop_ = nullptr;
};

Contestant nvcc_contestant() {
  check(cudaSetDevice(0), "cudaSetDevice");
  std::printf("nvcc:       %d.%d, " BENCH_NVCC_FLAGS ", blocks of 256 or 32 x 8 in the plain suite\n",
              CUDART_VERSION / 1000, CUDART_VERSION % 1000 / 10);
  return {"nvcc", [](const Problem& problem) {
            const auto trial = std::make_shared<NvccTrial>(problem);
            return Trial{[=] { return trial->run(); }, [=] { return trial->output(); }};
          }};
}

}  // namespace
}  // namespace bench

int main(int argc, char** argv) try {
  using namespace bench;
  Rules rules{.rounds = 15, .score = Rules::Score::Median};
  Suite plain{"plain",
              1.1,
              1.35,
              {{"add", [] { return add(28); }},
               {"scale", [] { return scale(28); }},
               {"matmul", [] { return matmul(2048); }},
               {"mandelbrot", [] { return mandelbrot(4096, 1000); }},
               {"convolve", [] { return convolve(4096, 2); }}}};
  Suite groups{"groups",
               1.1,
               1.1,
               {{"tiled_matmul", [] { return tiled_matmul(2048); }},
                {"tree_reduction", [] { return tree_reduction(28); }},
                {"scan", [] { return scan(28); }},
                {"histogram", [] { return histogram(28); }}}};
  std::vector<std::string> filter;
  CLI::App app{"Times kernels on the first CUDA device: DotCompute and nvcc."};
  app.add_option("--filter", filter, "The suites (plain, groups) or kernels to run")->delimiter(',');
  app.add_option("--rounds", rules.rounds, "Timed runs of each kernel")->check(CLI::Range(1, 1000));
  CLI11_PARSE(app, argc, argv);
  keep_named(filter, {&plain, &groups});

  const dc::Runtime runtime;
  const std::vector contestants = {dotcompute_contestant(runtime, runtime.device("cuda:0"), Clock::Device),
                                   nvcc_contestant()};
  hold_contest(rules, contestants, plain);
  hold_contest(rules, contestants, groups);
  return 0;
} catch (const std::exception& error) {
  std::fprintf(stderr, "bench_cuda: %s\n", error.what());
  return 1;
}
