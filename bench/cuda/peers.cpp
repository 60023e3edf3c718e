#include "cuda/peers.hpp"

#include <cuda_runtime_api.h>

#include <algorithm>
#include <cstdio>
#include <memory>
#include <stdexcept>

#include "cuda/nvcc_kernels.hpp"

namespace bench {
namespace {

void check(cudaError_t status, const char* call) {
  if (status != cudaSuccess) throw std::runtime_error{std::string{call} + ": " + cudaGetErrorString(status)};
}

/// A stream, and the memory that its work uses.
class Stream {
 public:
  Stream() {
    check(cudaStreamCreateWithFlags(&stream_, cudaStreamNonBlocking), "cudaStreamCreate");
    check(cudaEventCreate(&start_), "cudaEventCreate");
    check(cudaEventCreate(&stop_), "cudaEventCreate");
  }
  Stream(const Stream&) = delete;
  Stream& operator=(const Stream&) = delete;
  ~Stream() {
    cudaEventDestroy(stop_);
    cudaEventDestroy(start_);
    cudaStreamDestroy(stream_);
    for (void* buffer : buffers_) cudaFree(buffer);
  }

  cudaStream_t handle() const { return stream_; }
  /// In the order of their allocation.
  const std::vector<void*>& buffers() const { return buffers_; }

  void* allocate(std::size_t bytes) {
    check(cudaMalloc(&buffers_.emplace_back(), bytes), "cudaMalloc");
    return buffers_.back();
  }

  /// Blocks.
  void copy(void* to, const void* from, std::size_t bytes, cudaMemcpyKind kind) const {
    check(cudaMemcpyAsync(to, from, bytes, kind, stream_), "cudaMemcpyAsync");
    check(cudaStreamSynchronize(stream_), "cudaStreamSynchronize");
  }

  double time(const std::function<void()>& enqueue) const {
    enqueue();
    check(cudaEventRecord(start_, stream_), "cudaEventRecord");
    enqueue();
    check(cudaEventRecord(stop_, stream_), "cudaEventRecord");
    check(cudaEventSynchronize(stop_), "cudaEventSynchronize");
    float milliseconds = 0;
    check(cudaEventElapsedTime(&milliseconds, start_, stop_), "cudaEventElapsedTime");
    return milliseconds;
  }

 private:
  std::vector<void*> buffers_;
  cudaStream_t stream_ = nullptr;
  cudaEvent_t start_ = nullptr;
  cudaEvent_t stop_ = nullptr;
};

void launch(const void* kernel, const Problem& problem, const Stream& stream) {
  std::vector<void*> buffers = stream.buffers();
  std::vector<Scalar> scalars = problem.scalars;
  std::vector<void*> arguments;
  arguments.reserve(buffers.size() + scalars.size());
  for (void*& buffer : buffers) arguments.push_back(&buffer);
  for (Scalar& scalar : scalars) std::visit([&](auto& value) { arguments.push_back(&value); }, scalar);

  const Extent group = problem.gpu_group();
  const dim3 block(group[0], group[1], group[2]);
  const dim3 grid(problem.grid[0] / group[0], problem.grid[1] / group[1], problem.grid[2] / group[2]);
  check(cudaLaunchKernel(kernel, grid, block, arguments.data(), 0, stream.handle()), "cudaLaunchKernel");
}

Trial nvcc_trial(bool is_restricted, const Problem& problem) {
  const void* kernel = is_restricted ? restricted_nvcc_kernel(problem.name) : nvcc_kernel(problem.name);
  if (kernel == nullptr) throw std::logic_error{"there is no " + problem.name};
  const auto stream = std::make_shared<Stream>();
  for (const Array& input : problem.inputs) {
    stream->copy(stream->allocate(input.size_bytes()), input.data(), input.size_bytes(), cudaMemcpyHostToDevice);
  }
  for (const Array& expected : problem.expected) stream->allocate(expected.size_bytes());

  const auto enqueue = [=, &problem] { launch(kernel, problem, *stream); };
  return {[=] { return stream->time(enqueue); },
          [=, &problem] {
            const auto output = [&](std::size_t index) { return stream->buffers()[problem.inputs.size() + index]; };
            for (std::size_t index = 0; index < problem.expected.size(); ++index) {
              check(cudaMemsetAsync(output(index), 0, problem.expected[index].size_bytes(), stream->handle()),
                    "cudaMemsetAsync");
            }
            enqueue();
            for (std::size_t index = 0; index < problem.expected.size(); ++index) {
              const Array found{problem.expected[index].size()};
              stream->copy(found.data(), output(index), found.size_bytes(), cudaMemcpyDeviceToHost);
              check_output(problem, index, found.data());
            }
          }};
}

Trial memcpy_trial(const Problem& problem) {
  const std::size_t bytes = problem.streamed_bytes / 2;
  const auto stream = std::make_shared<Stream>();
  auto* from = static_cast<std::byte*>(stream->allocate(bytes));
  void* to = stream->allocate(bytes);
  // The same kind of data as the kernels move.
  const Array& values = problem.inputs[0];
  for (std::size_t done = 0; done < bytes; done += values.size_bytes()) {
    stream->copy(from + done, values.data(), std::min(values.size_bytes(), bytes - done), cudaMemcpyHostToDevice);
  }
  const auto enqueue = [=] {
    check(cudaMemcpyAsync(to, from, bytes, cudaMemcpyDeviceToDevice, stream->handle()), "cudaMemcpyAsync");
  };
  return {[=] { return stream->time(enqueue); }, [] {}};
}

}  // namespace

Contestant nvcc_contestant(bool is_restricted) {
  check(cudaSetDevice(0), "cudaSetDevice");
  if (is_restricted) {
    std::printf("restrict:   the same with __restrict__ on every pointer\n");
  } else {
    std::printf("nvcc:       %d.%d, " BENCH_NVCC_FLAGS
                ", blocks of 256, 32 x 8 or 32 x 4 x 2 where there are no barriers\n",
                CUDART_VERSION / 1000, CUDART_VERSION % 1000 / 10);
  }
  return {is_restricted ? "restrict" : "nvcc", std::bind_front(nvcc_trial, is_restricted)};
}

Contestant memcpy_contestant() {
  std::printf("memcpy:     cudaMemcpyAsync within the device, moving as many bytes as the streaming kernel\n");
  return {.name = "memcpy",
          .prepare = memcpy_trial,
          .takes_part = [](const Problem& problem) { return problem.streamed_bytes != 0; },
          .is_copy = true};
}

}  // namespace bench
