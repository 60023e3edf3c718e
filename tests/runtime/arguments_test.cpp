/// The checks of a launch against its signature, which are the same on every device.
#include <algorithm>
#include <cstdint>
#include <span>

#include "first_twin.dc.hpp"
#include "fixture.hpp"
#include "second_twin.dc.hpp"

namespace dc::test {
namespace {

class Arguments : public ::testing::Test {
 protected:
  Runtime runtime{options()};
  Queue queue = runtime.device("cpu").queue();
  Kernel increase = runtime.kernel(kernels::increase);
  Buffer<int> counts = runtime.buffer(counting(2)).named("counts");

  template <class... Given>
  auto launching(Given&&... arguments) {
    return [&] { queue.launch(increase, Grid{1}, arguments...); };
  }
};

TEST_F(Arguments, AWrongCountShowsTheParameters) {
  EXPECT_THAT(launching(counts), refuses("launch 'increase'", "2 arguments (Span<int> values, int step)", "given 1"));
  EXPECT_THAT(launching(counts, 1, 2), refuses("given 3"));
}

TEST_F(Arguments, AWrongKindOrTypeNamesBothSides) {
  auto samples = runtime.buffer<float>(2).named("samples");
  EXPECT_THAT(launching(samples, 1), refuses("'values' takes elements of int32 but 'samples' holds float32"));
  EXPECT_THAT(launching(1, 1), refuses("'values' takes a buffer of int32 but was given a value of int32"));
  EXPECT_THAT(launching(counts, counts), refuses("'step' takes a value of int32 but was given 'counts'"));
  EXPECT_THAT(launching(counts, 1.0F), refuses("'step' takes a value of int32 but was given a value of float32"));
  EXPECT_THAT(launching(counts, true), refuses("a value of bool"));
  EXPECT_THAT(launching(counts, types::Rgb{}), refuses("was given a struct of 3 bytes"));
  EXPECT_THAT(launching(std::as_const(counts), 1), refuses("written by the kernel but 'counts' was passed as const"));
  EXPECT_THAT(counts.to_vector(), ElementsAre(0, 1));
}

TEST_F(Arguments, ANumberMustFitItsParameter) {
  EXPECT_THAT([&] { queue.launch(kernels::increase, Grid{1}, counts, std::size_t{1} << 31); },
              refuses("'step' takes int32, which cannot hold 2147483648"));
  std::vector<double> out(5);
  EXPECT_THAT([&] { queue.launch(kernels::numbers, Grid{1}, out, -1, 0, 0, true, types::Sign::Plus); },
              refuses("'byte' takes uint8, which cannot hold -1"));
  EXPECT_THAT([&] { queue.launch(kernels::numbers, Grid{1}, out, 0, 0, 1e300, true, types::Sign::Plus); },
              refuses("'real' takes float32, which cannot hold 1e+300"));
}

TEST_F(Arguments, AreCheckedForAnEmptyGridToo) {
  EXPECT_THAT([&] { queue.launch(increase, Grid{0}, counts); }, refuses("given 1"));
}

TEST_F(Arguments, MayBePutTogetherFromBytes) {
  const std::vector<int> host{5, 6};
  auto bytes = runtime.buffer<std::byte>(std::as_bytes(std::span{host}));
  const int step = 10;
  const std::vector<Argument> list{Argument{bytes}.holding(ElementType::of<int>()),
                                   Argument::bytes(std::as_bytes(std::span{&step, 1}))};
  queue.launch(increase, Grid{2}, list);
  std::vector<int> result(2);
  download(queue, bytes, std::as_writable_bytes(std::span{result})).wait();
  EXPECT_THAT(result, ElementsAre(15, 16));
}

TEST_F(Arguments, BytesMustBeWholeAlignedElements) {
  auto bytes = runtime.buffer<std::byte>(16);
  const auto ints = [&](int first, int count) {
    return Argument{bytes.slice(first, count)}.holding({Scalar::Int32, 4});
  };
  const std::int64_t wide = 0;
  EXPECT_THAT(launching(ints(0, 6), 1), refuses("has 6 bytes", "not a whole number"));
  EXPECT_THAT(launching(ints(1, 4), 1), refuses("aligned to 4 bytes"));
  EXPECT_THAT(launching(counts, Argument::bytes(std::as_bytes(std::span{&wide, 1}))), refuses("a value of 8 bytes"));
}

#if defined(__x86_64__) || defined(__clang__) || __GNUC__ >= 13
TEST_F(Arguments, HalfPrecisionIsANumberLikeAnyOther) {
  const Module module = runtime.compile(R"(#include <dotcompute/kernel.hpp>
    DC_KERNEL void scale(dc::Context, dc::Span<_Float16> values, _Float16 factor) { values[0] *= factor; })");
  auto values = runtime.buffer(std::vector{static_cast<_Float16>(1.5F)});
  queue.launch(module.kernel("scale"), Grid{1}, values, static_cast<_Float16>(3));
  EXPECT_EQ(static_cast<float>(values.get(0)), 4.5F);
  EXPECT_THAT(launching(values, 1), refuses("holds float16"));
}
#endif

/// As when one library is unloaded and the next is given its addresses.
TEST_F(Arguments, AHandleRunsTheBundleThatIsAtItsAddressNow) {
  std::string bytes;
  bytes.reserve(std::max(first_twin::identify.bundle->size, second_twin::identify.bundle->size));
  detail::EmbeddedBundle reused{};
  const auto identify = [&](auto handle) {
    bytes.assign(handle.bundle->bytes, handle.bundle->size);
    reused = {bytes.data(), bytes.size()};
    handle.bundle = &reused;
    queue.launch(handle, Grid{1}, counts);
    return counts.get(0);
  };
  EXPECT_EQ(identify(first_twin::identify), 1);
  EXPECT_EQ(identify(second_twin::identify), 2);
  EXPECT_EQ(identify(first_twin::identify), 1);
}

}  // namespace
}  // namespace dc::test
