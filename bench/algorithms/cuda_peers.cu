#include <cublas_v2.h>
#include <cufft.h>
#include <thrust/copy.h>
#include <thrust/execution_policy.h>
#include <thrust/iterator/zip_iterator.h>
#include <thrust/sort.h>
#include <thrust/transform.h>

#include <cub/device/device_radix_sort.cuh>
#include <cub/device/device_reduce.cuh>
#include <cub/device/device_scan.cuh>
#include <cub/device/device_select.cuh>
#include <map>

#include "cuda_peers.hpp"

namespace bench {
namespace {

cudaStream_t stream;

/// Hands out one large block piece by piece, so that no call pays for `cudaMalloc`.
struct Arena {
  using value_type = char;

  char* allocate(std::ptrdiff_t bytes) {
    static char* const block = [] {
      char* made = nullptr;
      cudaMalloc(&made, std::size_t{4} << 30);
      return made;
    }();
    char* piece = block + used;
    used += (bytes + 511) / 512 * 512;
    return piece;
  }
  void deallocate(char*, std::size_t) {}

  std::size_t used = 0;
};

template <class Call>
void with_storage(Call call) {
  std::size_t bytes = 0;
  call(nullptr, bytes);
  call(Arena{}.allocate(bytes), bytes);
}

struct IsPositive {
  __device__ bool operator()(float x) const { return x > 0; }
};
struct IsAbove {
  __device__ bool operator()(Scored row) const { return row.value > threshold; }
  float threshold;
};
struct Normalise {
  __device__ Scored operator()(Scored row) const { return {row.id, row.value / most}; }
  float most;
};
struct Split {
  __device__ thrust::tuple<float, int> operator()(Scored row) const { return {row.value / most, row.id}; }
  float most;
};
struct Pair {
  __device__ Scored operator()(float value, int id) const { return {id, value}; }
};
struct IsHigher {
  __device__ bool operator()(Scored a, Scored b) const { return a.value > b.value; }
};

void top_rows(const Scored* rows, Scored* best, Scored* spare, int count, float threshold, float most, bool by_key) {
  Arena arena;
  const auto policy = thrust::cuda::par_nosync(arena).on(stream);
  Scored* end = thrust::copy_if(policy, rows, rows + count, best, IsAbove{threshold});
  if (!by_key) {
    thrust::transform(policy, best, end, best, Normalise{most});
    thrust::sort(policy, best, end, IsHigher{});
    return;
  }
  float* values = reinterpret_cast<float*>(spare);
  int* ids = reinterpret_cast<int*>(values + count);
  thrust::transform(policy, best, end, thrust::make_zip_iterator(values, ids), Split{most});
  thrust::stable_sort_by_key(policy, values, values + (end - best), ids, thrust::greater<float>{});
  thrust::transform(policy, values, values + 100, ids, best, Pair{});
}

void gemm(const float* a, const float* b, float* c, int side) {
  static const cublasHandle_t handle = [] {
    cublasHandle_t made;
    cublasCreate(&made);
    cublasSetStream(made, stream);
    return made;
  }();
  const float one = 1;
  const float zero = 0;
  cublasSgemm(handle, CUBLAS_OP_N, CUBLAS_OP_N, side, side, side, &one, b, side, a, side, &zero, c, side);
}

void fft(const float* signal, float* spectrum, int length, int batch) {
  static std::map<std::pair<int, int>, cufftHandle> plans;
  const auto [plan, is_new] = plans.try_emplace({length, batch});
  if (is_new) {
    cufftPlan1d(&plan->second, length, CUFFT_C2C, batch);
    cufftSetStream(plan->second, stream);
  }
  cufftExecC2C(plan->second, reinterpret_cast<cufftComplex*>(const_cast<float*>(signal)),
               reinterpret_cast<cufftComplex*>(spectrum), CUFFT_FORWARD);
}

template <class T>
void scan(const T* values, T* results, int count) {
  with_storage([&](void* room, std::size_t& bytes) {
    cub::DeviceScan::InclusiveSum(room, bytes, values, results, count, stream);
  });
}

const CudaPeers kPeers = {
    [](void* given) { stream = static_cast<cudaStream_t>(given); },
    [](const float* from, float* to, int count) {
      cudaMemcpyAsync(to, from, count * sizeof(float), cudaMemcpyDeviceToDevice, stream);
    },
    [](const float* values, float* result, int count) {
      with_storage(
          [&](void* room, std::size_t& bytes) { cub::DeviceReduce::Sum(room, bytes, values, result, count, stream); });
    },
    scan<float>,
    scan<std::uint32_t>,
    [](const float* values, float* selected, std::int64_t* selected_count, int count) {
      with_storage([&](void* room, std::size_t& bytes) {
        cub::DeviceSelect::If(room, bytes, values, selected, selected_count, count, IsPositive{}, stream);
      });
    },
    [](float* keys, float* spare, int count) {
      cub::DoubleBuffer<float> both{keys, spare};
      with_storage([&](void* room, std::size_t& bytes) {
        cub::DeviceRadixSort::SortKeys(room, bytes, both, count, 0, 32, stream);
      });
    },
    top_rows,
    gemm,
    fft,
};

}  // namespace
}  // namespace bench

const bench::CudaPeers* bench_cuda_peers() { return &bench::kPeers; }
