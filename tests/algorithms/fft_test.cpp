#include <complex>
#include <numbers>

#include "algorithms/maths_fixture.hpp"

namespace dc::test {
namespace {

using Exact = std::complex<double>;

/// By the definition, along one axis. Halving even lengths only saves time.
std::vector<Exact> transformed(const std::vector<Exact>& line) {
  const std::size_t n = line.size();
  std::vector<Exact> roots(n);
  for (std::size_t i = 0; i < n; ++i) roots[i] = std::polar(1.0, -2 * std::numbers::pi * i / n);
  std::vector<Exact> result(n);
  if (n % 2 != 0) {
    for (std::size_t i = 0; i < n * n; ++i) result[i / n] += line[i % n] * roots[i / n * (i % n) % n];
    return result;
  }
  std::vector<Exact> halves[2];
  for (std::size_t i = 0; i < n; ++i) halves[i % 2].push_back(line[i]);
  for (auto& each : halves) each = transformed(each);
  for (std::size_t k = 0; k < n; ++k) result[k] = halves[0][k % (n / 2)] + roots[k] * halves[1][k % (n / 2)];
  return result;
}

void transform_axis(std::vector<Exact>& all, std::size_t length, std::size_t inner) {
  for (std::size_t start = 0; start < all.size(); start += (start + 1) % inner == 0 ? (length - 1) * inner + 1 : 1) {
    std::vector<Exact> line(length);
    for (std::size_t i = 0; i < length; ++i) line[i] = all[start + i * inner];
    line = transformed(line);
    for (std::size_t i = 0; i < length; ++i) all[start + i * inner] = line[i];
  }
}

template <class T>
double relative_error(const std::vector<T>& found, const std::vector<Exact>& expected) {
  double error = 0;
  double size = 1e-300;
  for (std::size_t i = 0; i < expected.size(); ++i) {
    error += std::norm(static_cast<Exact>(found.at(i)) - expected[i]);
    size += std::norm(expected[i]);
  }
  return std::sqrt(error / size);
}

/// There and back. `Signal` is `Part`, or a complex number of it.
template <class Part, class Signal>
void expect_transform(const Runtime& runtime, const Queue& queue, Index batch, Index height, Index width) {
  SCOPED_TRACE(std::to_string(batch) + " of " + std::to_string(height) + " x " + std::to_string(width));
  constexpr bool kIsRealSignal = std::is_same_v<Part, Signal>;
  const std::size_t points = batch * height * width;
  const std::vector<Part> parts = small_values<Part>(2 * points, -1000, 1000);
  std::vector<Signal> signal(points);
  std::memcpy(static_cast<void*>(signal.data()), parts.data(), points * sizeof(Signal));
  const std::vector<Exact> given(signal.begin(), signal.end());
  std::vector<Exact> whole = given;
  transform_axis(whole, width, 1);
  transform_axis(whole, height, width);
  std::vector<Exact> expected;
  for (std::size_t i = 0; i < points; ++i) {
    if (!kIsRealSignal || static_cast<Index>(i) % width <= width / 2) expected.push_back(whole[i]);
  }

  const double limit = 12 * std::numeric_limits<Part>::epsilon();
  auto spectrum = runtime.buffer<std::complex<Part>>(expected.size(), uninitialized);
  auto back = runtime.buffer<Signal>(points, uninitialized);
  fft(queue, runtime.buffer<Signal>(signal), spectrum, {height, width});
  inverse_fft(queue, spectrum, back, {height, width});
  EXPECT_LT(relative_error(spectrum.to_vector(), expected), limit);
  EXPECT_LT(relative_error(back.to_vector(), given), limit);
}

class FloatFft : public MathsTest {};
DC_TEST_ON_EVERY_DEVICE(FloatFft);
class Fft : public MathsTest {};
DC_TEST_ON_EVERY_BACKEND(Fft);

TEST_P(FloatFft, MatchesItsDefinitionAtAnyLength) {
  both_ways([](const Runtime& runtime, const Queue& queue) {
    for (const auto [batch, height, width] : {std::array{1, 1, 1},
                                              {3, 1, 2},
                                              {40, 1, 7},
                                              {2, 1, 15},
                                              {1, 1, 97},
                                              {2, 1, 22},
                                              {1, 1, 1680},
                                              {1, 1, 2048},
                                              {3, 1, 4200},
                                              {1, 300, 3},
                                              {2, 6, 32},
                                              {1, 11, 5},
                                              {1, 4, 1},
                                              {0, 2, 2}}) {
      expect_transform<float, std::complex<float>>(runtime, queue, batch, height, width);
      expect_transform<float, float>(runtime, queue, batch, height, width);
    }
  });
}

TEST_P(FloatFft, WorksInPlaceOnSlicesAndUnscaled) {
  both_ways([](const Runtime& runtime, const Queue& queue) {
    auto pairs = runtime.buffer<float2>({{9, 9}, {1, 0}, {2, 0}, {3, 0}, {4, 0}});
    const View<float2> signal = pairs.slice(1, 4);
    fft(queue, signal, signal);
    EXPECT_THAT(pairs.to_vector(),
                ElementsAre(float2{9, 9}, float2{10, 0}, float2{-2, 2}, float2{-2, 0}, float2{-2, -2}));
    auto real = runtime.buffer<float>(5);
    inverse_fft(queue, signal.slice(0, 3), real.slice(1, 4), {.normalize = false});
    EXPECT_THAT(real.to_vector(), ElementsAre(0, 4, 8, 12, 16));
  });
}

TEST_P(FloatFft, IgnoresWhatNoRealSignalCouldHave) {
  both_ways([](const Runtime& runtime, const Queue& queue) {
    auto signal = runtime.buffer<float>(4);
    inverse_fft(queue, runtime.buffer<float2>({{4, 7}, {0, 0}, {8, -3}}), signal);
    EXPECT_THAT(signal.to_vector(), ElementsAre(3, -1, 3, -1));
    // The real part of the full inverse, as NumPy's irfft2 gives it.
    inverse_fft(queue, runtime.buffer<float2>({{4, 0}, {8, 4}, {0, 0}, {0, 0}}), signal, {4, 1});
    EXPECT_THAT(signal.to_vector(), ElementsAre(3, 0, -1, 2));
  });
}

TEST_P(Fft, TakesDoubles) {
  DC_NEEDS(doubles);
  both_ways([](const Runtime& runtime, const Queue& queue) {
    expect_transform<double, std::complex<double>>(runtime, queue, 2, 3, 56);
    expect_transform<double, double>(runtime, queue, 1, 1, 58);
  });
}

TEST_P(Fft, StaysAccurateAtGreatLengths) {
  if (GetParam().name != "cpu" && GetParam().name != "cuda") GTEST_SKIP() << "the other devices run the same kernels";
  both_ways([](const Runtime& runtime, const Queue& queue) {
    for (const int width : {1 << 16, 11 << 12})
      expect_transform<float, std::complex<float>>(runtime, queue, 1, 1, width);
  });
}

TEST_P(Fft, UsesCufft) {
  const auto transform = [](const Runtime& runtime, const Queue& queue) {
    for (int width = 2; width < 22; ++width) expect_transform<float, float>(runtime, queue, 1, 1, width);
  };
  if (GetParam().backend != "cuda") GTEST_SKIP() << "only CUDA has a library";
  EXPECT_EQ(vendor_calls(true, transform), 40);  // More than the plans that are kept.
}

TEST_P(Fft, RefusesBuffersThatDoNotFit) {
  auto samples = runtime().buffer<float>(10).named("samples");
  auto bins = runtime().buffer<float2>(10).named("bins");
  EXPECT_THAT([&] { fft(queue(), samples, bins); },
              refuses("fft: 'bins' holds 10 elements", "width / 2 + 1", "needs 6"));
  EXPECT_THAT([&] { fft(queue(), bins, bins, {.width = 4}); }, refuses("no whole number of signals of 1 x 4"));
  EXPECT_THAT([&] { fft(queue(), bins, bins, {5}); }, refuses("a height of 5 needs a width", "{.width = 5}"));
  EXPECT_THAT([&] { inverse_fft(queue(), bins, bins, {.height = 0}); }, refuses("inverse_fft", "must be positive"));
  EXPECT_THAT([&] { fft(queue(), bins.slice(0, 4), bins.slice(1, 4)); }, refuses("overlap in 'bins'"));
}

}  // namespace
}  // namespace dc::test
