/// Metal Performance Shaders: matrices, and their product.
#include <array>
#include <cstring>

#include "metal/double/commands.hpp"

namespace dc::metal::fake {
namespace {

struct MatrixDescriptor : Object {
  MatrixDescriptor(UInteger row_count, UInteger column_count, UInteger stride)
      : rows(row_count), columns(column_count), row_bytes(stride) {}

  UInteger rows;
  UInteger columns;
  UInteger row_bytes;
};

struct Matrix : Object {
  float& at(UInteger row, UInteger column, bool transposed = false) const {
    if (transposed) std::swap(row, column);
    return reinterpret_cast<float*>(buffer.get()->on_gpu + offset + row * shape.get()->row_bytes)[column];
  }
  bool covers(UInteger rows, UInteger columns, bool transposed = false) const {
    if (transposed) std::swap(rows, columns);
    return shape.get()->rows >= rows && shape.get()->columns >= columns;
  }

  Ref<Buffer> buffer;
  UInteger offset = 0;
  Ref<MatrixDescriptor> shape;
};

struct Multiplication : Object {
  /// It reads the result whatever beta is, as the real one may.
  void run(const Matrix& left, const Matrix& right, const Matrix& result) const {
    for (UInteger row = 0; row < rows; ++row) {
      for (UInteger column = 0; column < columns; ++column) {
        float sum = 0;
        for (UInteger i = 0; i < interior; ++i)
          sum += left.at(row, i, transposes_left) * right.at(i, column, transposes_right);
        result.at(row, column) = static_cast<float>(alpha * sum + beta * result.at(row, column));
      }
    }
  }

  Device* device = nullptr;
  bool transposes_left = false;
  bool transposes_right = false;
  UInteger rows = 0;
  UInteger columns = 0;
  UInteger interior = 0;
  double alpha = 0;
  double beta = 0;
};

/// An initialiser takes over the reference that its receiver came with.
template <class T>
Ref<T> initialised(T& self) {
  return Ref<T>::adopt(&self);
}

}  // namespace

DC_DOUBLE_EXPORT Bool MPSSupportsMTLDevice(NSObject* device) {
  return dynamic_cast<Device*>(&live(device)) != nullptr ? 1 : 0;
}

void implement_shaders() {
  add_class(MPSMatrix::kName).allocate = []() -> Object* { return new Matrix; };
  add_class(MPSMatrixMultiplication::kName).allocate = []() -> Object* { return new Multiplication; };
  implement<Class>(
      api::matrix_descriptor, [](Class&, UInteger rows, UInteger columns, UInteger row_bytes, std::uint32_t type) {
        require(type == kDataTypeFloat32, "the double multiplies only floats");
        require(rows != 0 && columns != 0, "a matrix cannot be empty");
        require(row_bytes >= columns * sizeof(float) && row_bytes % sizeof(float) == 0, "rowBytes does not fit a row");
        return make<MatrixDescriptor>(rows, columns, row_bytes);
      });
  implement<Matrix>(
      api::matrix_init, [](Matrix& self, MTLBuffer* given, UInteger offset, MPSMatrixDescriptor* descriptor) {
        Buffer& buffer = as<Buffer>(given);
        auto& shape = as<MatrixDescriptor>(descriptor);
        require(offset % sizeof(float) == 0, "the offset is no multiple of an element");
        require(offset + shape.rows * shape.row_bytes <= buffer.length, "the buffer is too small for the matrix");
        self.buffer = hold(buffer);
        self.offset = offset;
        self.shape = hold(shape);
        return initialised(self);
      });
  implement<Multiplication>(api::product_init,
                            [](Multiplication& self, MTLDevice* device, Bool left, Bool right, UInteger rows,
                               UInteger columns, UInteger interior, double alpha, double beta) {
                              require(rows != 0 && columns != 0 && interior != 0, "a product cannot be empty");
                              self.device = &as<Device>(device);
                              self.transposes_left = left != 0;
                              self.transposes_right = right != 0;
                              self.rows = rows;
                              self.columns = columns;
                              self.interior = interior;
                              self.alpha = alpha;
                              self.beta = beta;
                              return initialised(self);
                            });
  implement<Multiplication>(api::product_encode, [](Multiplication& self, MTLCommandBuffer* into, MPSMatrix* left,
                                                    MPSMatrix* right, MPSMatrix* result) {
    auto& commands = as<CommandBuffer>(into);
    commands.require_open();
    const std::array held{hold(as<Matrix>(left)), hold(as<Matrix>(right)), hold(as<Matrix>(result))};
    require(self.device == &commands.device, "an object is of another device");
    for (const Ref<Matrix>& matrix : held) commands.sibling<Buffer>(matrix.get()->buffer);
    require(held[0].get()->covers(self.rows, self.interior, self.transposes_left) &&
                held[1].get()->covers(self.interior, self.columns, self.transposes_right) &&
                held[2].get()->covers(self.rows, self.columns),
            "a matrix is too small for the product");
    commands.steps.push_back({[held, product = hold(self)] { product.get()->run(*held[0], *held[1], *held[2]); }});
    commands.has_work = true;
    count(&test::MetalCounters::matrix_products);
  });
}

}  // namespace dc::metal::fake
