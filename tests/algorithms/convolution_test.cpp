#include "algorithms/maths_fixture.hpp"

namespace dc::test {
namespace {

template <class T>
void expect_convolution(const Runtime& runtime, const Queue& queue, const Convolution& shape) {
  const auto [height, width] = shape.output();
  const Index depth = shape.in_channels / shape.groups;
  const Index taps = shape.filter.height * shape.filter.width;
  const std::vector<T> input =
      small_values<T>(shape.batch * shape.in_channels * shape.input.height * shape.input.width, -3, 3);
  const std::vector<T> filters = small_values<T>(shape.out_channels * depth * taps, -2, 2);
  auto output = runtime.buffer<T>(shape.output_size(), uninitialized);
  convolve(queue, runtime.buffer<T>(input), runtime.buffer<T>(filters), output, shape);
  const std::vector<T> found = output.to_vector();
  const Index step = 1 + shape.output_size() / 20000 * 2;
  for (Index i = 0; i < shape.output_size(); i += step) {
    const Index image = i / (width * height * shape.out_channels);
    const Index channel = i / (width * height) % shape.out_channels;
    double sum = 0;
    for (Index j = 0; j < depth * taps; ++j) {
      const Index y = i / width % height * shape.stride.height - shape.padding.height +
                      j % taps / shape.filter.width * shape.dilation.height;
      const Index x =
          i % width * shape.stride.width - shape.padding.width + j % shape.filter.width * shape.dilation.width;
      if (y < 0 || y >= shape.input.height || x < 0 || x >= shape.input.width) continue;
      const Index plane = image * shape.in_channels + channel / (shape.out_channels / shape.groups) * depth + j / taps;
      sum += static_cast<double>(input[(plane * shape.input.height + y) * shape.input.width + x]) *
             filters[channel * depth * taps + j];
    }
    ASSERT_EQ(static_cast<double>(found[i]), sum) << "element " << i;
  }
}

class FloatConvolution : public MathsTest {};
DC_TEST_ON_EVERY_DEVICE(FloatConvolution);
class Convolve : public MathsTest {};
DC_TEST_ON_EVERY_BACKEND(Convolve);

TEST_P(FloatConvolution, MatchesItsDefinitionForRandomShapes) {
  both_ways([](const Runtime& runtime, const Queue& queue) {
    std::mt19937 random{7};
    const auto pick = [&](Index low, Index high) { return low + static_cast<Index>(random() % (high - low + 1)); };
    for (int round = 0; round < 16; ++round) {
      SCOPED_TRACE(round);
      const Index groups = pick(1, 2);
      expect_convolution<float>(runtime, queue,
                                {.input = {pick(7, 40), pick(9, 70)},
                                 .filter = {pick(1, 3), pick(1, 4)},
                                 .batch = pick(1, 2),
                                 .in_channels = groups * pick(1, 3),
                                 .out_channels = groups * (round % 2 == 0 ? pick(1, 2) : 8),
                                 .groups = groups,
                                 .stride = {pick(1, 2), pick(1, 2)},
                                 .padding = {pick(0, 3), pick(0, 3)},
                                 .dilation = {pick(1, 3), pick(1, 2)}});
    }
    expect_convolution<float>(runtime, queue, {{3, 4}, {1, 1}, 2, 8, 9});
    expect_convolution<float>(runtime, queue, {{3, 4}, {3, 4}, 0});
  });
}

TEST_P(Convolve, TakesOtherTypes) {
  expect_convolution<half>(runtime(), queue(), {{5, 40}, {3, 3}, 1, 2, 2});
  if (capabilities().doubles) expect_convolution<double>(runtime(), queue(), {{5, 9}, {3, 3}, 1, 2, 8});
}

TEST_P(Convolve, UnfoldsALargeImageInParts) {
  if (GetParam().name != "cpu" && GetParam().name != "cuda") GTEST_SKIP() << "it is slow on a simulated device";
  expect_convolution<float>(runtime(), queue(), {{900, 1000}, {7, 7}, 2, 1, 8});
}

TEST_P(Convolve, RefusesShapesThatDoNotFit) {
  auto data = runtime().buffer<float>(16).named("image");
  auto out = runtime().buffer<float>(16);
  const auto attempt = [&](const Convolution& shape) {
    return [&, shape] { convolve(queue(), data, data.slice(0, 4), out, shape); };
  };
  EXPECT_THAT(attempt({{4, 5}, {2, 2}}), refuses("convolve: 'image' holds 16 elements but the shape needs 20"));
  EXPECT_THAT(attempt({{4, 4}, {5, 1}}), refuses("the filter spans a height of 5 but the padded input has 4"));
  EXPECT_THAT(attempt({.input = {4, 4}, .filter = {2, 2}, .stride = {1, 0}}), refuses("stride.width is 0"));
  EXPECT_THAT(attempt({.input = {4, 4}, .filter = {2, 2}, .groups = 2}), refuses("cannot be divided into 2 groups"));
}

}  // namespace
}  // namespace dc::test
