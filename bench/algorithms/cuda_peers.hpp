/// NVIDIA's libraries, called directly. Pointers are the device's, calls go to the stream of `start`, and memory that
/// they need is kept from one call to the next.
#pragma once

#include <cstdint>

namespace bench {

struct Scored {
  int id;
  float value;
};

struct CudaPeers {
  void (*start)(void* stream);
  void (*copy)(const float* from, float* to, int count);
  void (*sum)(const float* values, float* result, int count);
  void (*scan_floats)(const float* values, float* results, int count);
  void (*scan_words)(const std::uint32_t* values, std::uint32_t* results, int count);
  void (*select_positive)(const float* values, float* selected, std::int64_t* selected_count, int count);
  /// The result is in `keys`.
  void (*sort)(float* keys, float* spare, int count);
  /// Thrust's `copy_if`, `transform` and a descending sort, which leave their result in `best`. `spare` has two words a
  /// row. With `by_key` the sort is a radix sort of split rows, and else `thrust::sort` of whole ones.
  void (*top_rows)(const Scored* rows, Scored* best, Scored* spare, int count, float threshold, float most,
                   bool by_key);
  /// Square matrices, stored by rows.
  void (*gemm)(const float* a, const float* b, float* c, int side);
  void (*fft)(const float* signal, float* spectrum, int length, int batch);
};

}  // namespace bench

extern "C" const bench::CudaPeers* bench_cuda_peers();
