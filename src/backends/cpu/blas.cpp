#include "cpu/blas.hpp"

#include <dlfcn.h>

#include <string_view>

#include "common/matrices.hpp"
#include "cpu/device.hpp"
#include "cpu/memory.hpp"

namespace dc::cpu {
namespace {

constexpr int kRowMajor = 101;
constexpr int kAsStored = 111;
constexpr int kTransposed = 112;

template <class Real>
using Gemm = void (*)(int order, int transpose_a, int transpose_b, int m, int n, int k, Real alpha, const Real* a,
                      int lda, const Real* b, int ldb, Real beta, Real* c, int ldc);

struct Blas {
  Blas() {
    // Never closed, since it has threads.
    for (const char* name : {"/System/Library/Frameworks/Accelerate.framework/Accelerate", "libopenblas.so.0"}) {
      void* library = dlopen(name, RTLD_NOW | RTLD_LOCAL);
      if (library == nullptr || is_unfit(library)) continue;
      sgemm = reinterpret_cast<Gemm<float>>(dlsym(library, "cblas_sgemm"));
      dgemm = reinterpret_cast<Gemm<double>>(dlsym(library, "cblas_dgemm"));
      return;
    }
  }

  /// On a processor that is newer than itself, OpenBLAS falls back to SSE3, which is far slower than our own kernel. A
  /// build with 64-bit integers or without threads is of no use either.
  static bool is_unfit(void* library) {
    const auto configuration = reinterpret_cast<const char* (*)()>(dlsym(library, "openblas_get_config"));
    if (configuration == nullptr) return false;
    const auto has = [text = std::string_view{configuration()}](const char* word) {
      return text.find(word) != std::string_view::npos;
    };
    return has("USE64BITINT") || has("SINGLE_THREADED") ||
           (has("Prescott") && std::string_view{device_info().targets[0]}.starts_with("avx"));
  }

  Gemm<float> sgemm = nullptr;
  Gemm<double> dgemm = nullptr;
};

const Blas& blas() {
  static const Blas only;
  return only;
}

template <class Real>
std::function<void()> call_for(Gemm<Real> multiply, const dc_gemm& gemm) {
  const auto start = [](const dc_matrices& matrices) { return reinterpret_cast<Real*>(address(matrices.data)); };
  return [=, a = start(gemm.a), b = start(gemm.b), c = start(gemm.c)] {
    for (std::int64_t i = 0; i < gemm.batch; ++i) {
      multiply(kRowMajor, gemm.a.transposed != 0 ? kTransposed : kAsStored,
               gemm.b.transposed != 0 ? kTransposed : kAsStored, gemm.m, gemm.n, gemm.k, static_cast<Real>(gemm.alpha),
               a + i * gemm.a.batch_stride, gemm.a.row_stride, b + i * gemm.b.batch_stride, gemm.b.row_stride,
               static_cast<Real>(gemm.beta), c + i * gemm.c.batch_stride, gemm.c.row_stride);
    }
  };
}

}  // namespace

bool blas_supports(const dc_gemm& gemm) {
  // The library would take a batch of small products one by one, each on one thread.
  constexpr double kSmallProduct = 1 << 18;
  const double work = static_cast<double>(gemm.m) * static_cast<double>(gemm.n) * static_cast<double>(gemm.k);
  if (gemm.type < DC_REAL_FLOAT || !backend::fits_ints(gemm) ||
      (gemm.batch >= 64 && work <= kSmallProduct && gemm.n >= 16)) {
    return false;
  }
  return blas().sgemm != nullptr && blas().dgemm != nullptr;
}

std::function<void()> blas_call(const dc_gemm& gemm) {
  return gemm.type == DC_REAL_FLOAT ? call_for(blas().sgemm, gemm) : call_for(blas().dgemm, gemm);
}

}  // namespace dc::cpu
