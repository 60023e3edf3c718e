#include "metal/shaders.hpp"

#include <algorithm>

#include "common/matrices.hpp"
#include "common/status.hpp"
#include "metal/driver.hpp"
#include "metal/memory.hpp"

namespace dc::metal {
namespace {

constexpr UInteger kFloatBytes = sizeof(float);
/// Each product of a batch is encoded by itself, so many small ones are quicker as one launch of our own kernel.
constexpr std::int64_t kMostProducts = 64;

/// Of a matrix as it is stored.
struct Stored {
  Stored(const dc_matrices& given, std::int64_t used_rows, std::int64_t used_columns)
      : matrices(given),
        rows(given.transposed != 0 ? used_columns : used_rows),
        columns(given.transposed != 0 ? used_rows : used_columns) {}

  const dc_matrices& matrices;
  UInteger rows;
  UInteger columns;
};

template <class T>
T* allocated() {
  return static_cast<T*>(driver.objc_alloc(driver.objc_getClass(T::kName)));
}

Ref<MPSMatrix> matrix_of(const Stored& stored, std::int64_t index) {
  const Place place = place_of(stored.matrices.data) + index * stored.matrices.batch_stride * kFloatBytes;
  MPSMatrixDescriptor* descriptor = api::matrix_descriptor(
      stored.rows, stored.columns, stored.matrices.row_stride * kFloatBytes, kDataTypeFloat32.value);
  return api::matrix_init(allocated<MPSMatrix>(), place.buffer, place.offset, descriptor);
}

}  // namespace

bool shaders_support(const Device& device, const dc_gemm& gemm) {
  // Apple does not say in what precision 16-bit floats are added.
  if (gemm.type != DC_REAL_FLOAT || gemm.batch > kMostProducts || !backend::fits_ints(gemm)) return false;
  // A matrix must have its last row's whole stride, and a block of a larger one need not.
  const auto is_whole = [](const Stored& stored) {
    return stored.columns == static_cast<UInteger>(stored.matrices.row_stride) &&
           stored.matrices.data.offset % 16 == 0 && stored.matrices.batch_stride * kFloatBytes % 16 == 0;
  };
  return is_whole({gemm.a, gemm.m, gemm.k}) && is_whole({gemm.b, gemm.k, gemm.n}) &&
         is_whole({gemm.c, gemm.m, gemm.n}) && open_shaders() && driver.MPSSupportsMTLDevice(device.handle()) != 0;
}

void encode_product(const Device& device, Batch& batch, const dc_gemm& gemm) {
  const Ref<MPSMatrixMultiplication> product =
      api::product_init(allocated<MPSMatrixMultiplication>(), device.handle(), gemm.a.transposed != 0 ? 1 : 0,
                        gemm.b.transposed != 0 ? 1 : 0, gemm.m, gemm.n, gemm.k, gemm.alpha, gemm.beta);
  std::vector<std::array<Ref<MPSMatrix>, 3>> operands;
  for (std::int64_t i = 0; i < gemm.batch; ++i) {
    const auto& made =
        operands.emplace_back(std::array{matrix_of({gemm.a, gemm.m, gemm.k}, i), matrix_of({gemm.b, gemm.k, gemm.n}, i),
                                         matrix_of({gemm.c, gemm.m, gemm.n}, i)});
    if (product == nullptr || std::ranges::count(made, nullptr, &Ref<MPSMatrix>::get) != 0) {
      throw backend::Failure{"Metal Performance Shaders refuses these matrices"};
    }
  }

  // Nor does it promise to ignore what the result held when beta is zero.
  MTLBlitCommandEncoder* clearing = gemm.beta == 0 ? batch.blit() : nullptr;
  batch.will_write(gemm.c.data);
  for (std::int64_t i = 0; clearing != nullptr && i < gemm.batch; ++i) {
    const Place place = place_of(gemm.c.data) + i * gemm.c.batch_stride * kFloatBytes;
    api::blit_fill(clearing, place.buffer, {place.offset, gemm.m * gemm.n * kFloatBytes}, 0);
  }
  for (const auto& [a, b, c] : operands) api::product_encode(product, batch.without_encoder(), a, b, c);
  batch.count(gemm.batch * gemm.m * gemm.n * std::max<std::int64_t>(gemm.k / 64, 1));
}

}  // namespace dc::metal
