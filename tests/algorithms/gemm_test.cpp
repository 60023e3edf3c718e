#include <cstdlib>

#include "algorithms/maths_fixture.hpp"

namespace dc::test {
namespace {

#ifdef __x86_64__
/// An OpenBLAS that does not know the processor would not be used, and so not tested.
[[maybe_unused]] const bool names_core =
    (__builtin_cpu_init(), __builtin_cpu_supports("avx2")) && setenv("OPENBLAS_CORETYPE", "Haswell", 0) == 0;
#endif

struct Product {
  Index m, n, k;
  GemmOptions options{};
  Index batch = 1;
  Index padding = 0;  ///< After each row, and each matrix.
  bool shares_b = false;
};

/// Small integers, so that every order of addition gives the same result.
template <class T>
void expect_product(const Runtime& runtime, const Queue& queue, const Product& product) {
  const auto& [m, n, k, how, batch, padding, shares_b] = product;
  struct Stored {
    Stored(const Runtime& owner, Index count, Index rows, Index columns, Index gap, unsigned seed)
        : row(columns + gap),
          plane(rows * row + gap),
          values(small_values<T>(count * plane, -2, 2, seed)),
          buffer(owner.buffer<T>(values)),
          view(buffer.view(count, rows, columns, Stride{plane}, Stride{row})) {}
    T& at(Index z, Index y, Index x, bool transposed = false) {
      return values[z * plane + (transposed ? x * row + y : y * row + x)];
    }

    Index row;
    Index plane;
    std::vector<T> values;
    Buffer<T> buffer;
    View3D<T> view;
  };
  Stored a{runtime, batch, how.transpose_a ? k : m, how.transpose_a ? m : k, padding, 1};
  Stored b{runtime, shares_b ? 1 : batch, how.transpose_b ? n : k, how.transpose_b ? k : n, padding, 2};
  Stored c{runtime, batch, m, n, padding, 3};
  if (how.beta == 0) {
    std::ranges::fill(c.values, static_cast<T>(kNan));
    upload(queue, c.values, c.buffer).wait();
  }
  gemm(queue, a.view, b.view, c.view, how);
  for (Index i = 0; i < batch * m * n; ++i) {
    const Index z = i / (m * n);
    const Index y = i / n % m;
    const Index x = i % n;
    double sum = 0;
    for (Index j = 0; j < k; ++j) {
      sum += static_cast<double>(a.at(z, y, j, how.transpose_a)) * b.at(shares_b ? 0 : z, j, x, how.transpose_b);
    }
    c.at(z, y, x) = static_cast<T>(how.alpha * sum + (how.beta != 0 ? how.beta * c.at(z, y, x) : 0));
  }
  const std::vector<T> found = c.buffer.to_vector();
  for (std::size_t i = 0; i < found.size(); ++i) {
    if (found[i] == c.values[i] || (is_nan(found[i]) && is_nan(c.values[i]))) continue;
    FAIL() << m << " x " << n << " x " << k << ": element " << i << " is " << found[i] << ", not " << c.values[i];
  }
}

class FloatGemm : public MathsTest {};
DC_TEST_ON_EVERY_DEVICE(FloatGemm);
class Gemm : public MathsTest {};
DC_TEST_ON_EVERY_BACKEND(Gemm);

TEST_P(FloatGemm, TakesAnyShapeTransposeStrideAndBatch) {
  both_ways([](const Runtime& runtime, const Queue& queue) {
    for (const Product& product : {Product{1, 1, 1},
                                   {130, 129, 17},
                                   {7, 33, 70},
                                   {3, 4, 0, {.beta = 2}},
                                   {3, 4, 0},
                                   {0, 4, 2},
                                   {8, 12, 4, {}, 3},
                                   {8, 12, 4, {}, 3, 0, true},
                                   {5, 17, 3, {}, 70, 1}}) {
      expect_product<float>(runtime, queue, product);
    }
    for (const int flags : {0, 1, 2, 3, 4, 5, 6, 7}) {
      const GemmOptions options{
          .alpha = 0.5, .beta = -2, .transpose_a = (flags & 1) != 0, .transpose_b = (flags & 2) != 0};
      expect_product<float>(runtime, queue, {20, 35, 12, options, 2, flags / 4 * 3});
    }
  });
}

TEST_P(FloatGemm, UpdatesOneBlockOfAMatrixFromOthers) {
  both_ways([](const Runtime& runtime, const Queue& queue) {
    auto all = runtime.buffer<float>({1, 2, 3, 4, 5, 6, 7, 8, 9});
    const View2D<float> matrix = all.view(3, 3);
    gemm(queue, matrix.slice(1, 0, 2, 1), matrix.slice(0, 1, 1, 2), matrix.slice(1, 1, 2, 2), {.alpha = -1, .beta = 1});
    EXPECT_THAT(all.to_vector(), ElementsAre(1, 2, 3, 4, -3, -6, 7, -6, -12));
  });
}

TEST_P(Gemm, TakesOtherTypes) {
  const bool has_doubles = capabilities().doubles;
  both_ways([&](const Runtime& runtime, const Queue& queue) {
    const Product product{9, 40, 33, {.alpha = 2, .beta = 1, .transpose_b = true}, 2, 1};
    expect_product<half>(runtime, queue, product);
    expect_product<bfloat16>(runtime, queue, {8, 8, 8});
    if (has_doubles) expect_product<double>(runtime, queue, product);

    const auto ones = runtime.buffer<half>(std::vector(5000, half{1}));
    auto sum = runtime.buffer<half>(1);
    gemm(queue, ones.view(1, 5000), ones.view(5000, 1), sum.view(1, 1));
    EXPECT_EQ(sum.get(0), 5000);  // A sum of halves would stop at 2,048.
  });
}

TEST_P(Gemm, RoundsFloatsForTensorCoresOnlyWhenAsked) {
  constexpr int kSide = 256;
  constexpr float kFine = 1 + 0x1p-14F;
  const auto fine = runtime().buffer<float>(std::vector(kSide * kSide, kFine));
  const auto ones = runtime().buffer<float>(std::vector(kSide * kSide, 1.0F));
  auto c = runtime().buffer<float>(kSide * kSide);
  gemm(queue(), fine.view(kSide, kSide), ones.view(kSide, kSide), c.view(kSide, kSide));
  EXPECT_EQ(c.get(0), kSide * kFine);
  gemm(queue(), fine.view(kSide, kSide), ones.view(kSide, kSide), c.view(kSide, kSide), {.tensor_cores = true});
  const bool has_tensor_cores = GetParam().backend == "cuda" && device().info().targets.front() >= "sm_80";
  EXPECT_EQ(c.get(0), has_tensor_cores ? kSide : kSide * kFine);
}

TEST_P(Gemm, UsesTheVendorsLibraryUnlessThatIsForbidden) {
  const std::string& backend = GetParam().backend;
  const auto multiply = [](const Runtime& runtime, const Queue& queue) {
    expect_product<float>(runtime, queue, {8, 8, 8});
  };
  EXPECT_EQ(vendor_calls(true, multiply), backend == "cpu" || backend == "cuda" || backend == "metal" ? 1 : 0);
  EXPECT_EQ(vendor_calls(false, multiply), 0);
}

TEST_P(Gemm, RefusesShapesThatDoNotFit) {
  auto a = runtime().buffer<float>(64).named("weights");
  auto c = runtime().buffer<float>(64).named("scores");
  EXPECT_THAT([&] { gemm(queue(), a.view(2, 3), a.view(3, 4), c.view(2, 4), {.transpose_a = true}); },
              refuses("gemm: 'weights', transposed, is 3 x 2 and 'weights' is 3 x 4"));
  EXPECT_THAT([&] { gemm(queue(), a.view(2, 3), a.view(3, 4), c.view(4, 2)); },
              refuses("the product is 2 x 4 but 'scores' is 4 x 2"));
  EXPECT_THAT([&] { gemm(queue(), a.view(2, 2, 2), a.view(2, 2), c.view(3, 2, 2)); },
              refuses("'weights' is a batch of 2 but 'scores' is one of 3"));
  EXPECT_THAT([&] { gemm(queue(), a.view(2, 2), c.slice(3, 4).view(2, 2), c.view(2, 2)); },
              refuses("b and c overlap in 'scores'"));
}

}  // namespace
}  // namespace dc::test
