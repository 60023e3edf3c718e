#include <array>
#include <cstdint>
#include <limits>

#include "fixture.hpp"

namespace dc::test {
namespace {

class Buffers : public DeviceTest {};
DC_TEST_ON_EVERY_DEVICE(Buffers);

TEST_P(Buffers, StartAsZerosOnTheHostAndOnTheDevice) {
  for (const int count : {1, 1000, 1 << 20}) {
    EXPECT_EQ(runtime().buffer<int>(count).to_vector(), std::vector<int>(count));
    const auto view = runtime().buffer<int>(count).read();
    EXPECT_EQ(std::count(view.begin(), view.end(), 0), count);
    auto values = runtime().buffer<int>(count);
    queue().launch(kernels::increase, Grid{count}, values, 3);
    EXPECT_EQ(values.to_vector(), std::vector<int>(count, 3));
  }
}

TEST_P(Buffers, CopyAnyContiguousRange) {
  const int plain[] = {1, 2};
  std::vector<int> source{3, 4};
  const Buffer<int> deduced = runtime().buffer(source);
  const Buffer<int> uploaded = queue().buffer<int>(source);
  source = {0, 0};
  EXPECT_THAT(deduced.to_vector(), ElementsAre(3, 4));
  EXPECT_THAT(uploaded.to_vector(), ElementsAre(3, 4));
  EXPECT_THAT(runtime().buffer<int>(plain).to_vector(), ElementsAre(1, 2));
  EXPECT_THAT(runtime().buffer<int>({7}).to_vector(), ElementsAre(7));
  EXPECT_THAT(queue().buffer(std::array{true, false, true}).to_vector(), ElementsAre(true, false, true));
  EXPECT_THAT(runtime().buffer<int>({5}).to_vector(), ElementsAre(5));
  EXPECT_THAT(queue().buffer<int>({5}).to_vector(), ElementsAre(5));
}

TEST_P(Buffers, MayBeEmpty) {
  for (Buffer<int> empty : {Buffer<int>{}, runtime().buffer<int>(0), queue().buffer(std::vector<int>{})}) {
    queue().launch(kernels::increase, Grid{empty.size()}, empty, 1);
    fill(queue(), empty, 1);
    copy(queue(), empty, empty).wait();
    EXPECT_THAT(empty.to_vector(), IsEmpty());
    EXPECT_TRUE(empty.write().empty());
  }
}

TEST_P(Buffers, SlicesNestAndShareTheElements) {
  auto values = runtime().buffer(counting(8));
  const View<int> inner = values.slice(1, 6).slice(2, 3);
  queue().launch(kernels::increase, Grid{inner.size()}, inner, 100);
  EXPECT_EQ(inner.get(0), 103);
  EXPECT_THAT(values.to_vector(), ElementsAre(0, 1, 2, 103, 104, 105, 6, 7));
}

TEST_P(Buffers, HostViewsSeeAndFeedTheDevice) {
  auto values = runtime().buffer<int>(3);
  queue().launch(kernels::increase, Grid{3}, values, 1);
  {
    auto view = values.write();
    EXPECT_THAT(std::vector<int>(view.begin(), view.end()), ElementsAre(1, 1, 1));
    view[1] = 10;
  }
  queue().launch(kernels::increase, Grid{3}, values, 1);
  const auto view = values.read();
  EXPECT_THAT(std::vector<int>(view.begin(), view.end()), ElementsAre(2, 11, 2));
}

TEST_P(Buffers, AWriteViewWaitsForWorkThatReads) {
  auto in = runtime().buffer(counting(1 << 18));
  auto out = runtime().buffer<int>(in.size());
  queue().launch(kernels::twice, Grid{in.size()}, in, out);
  in.write()[in.size() - 1] = 0;
  EXPECT_EQ(out.get(in.size() - 1), 2 * ((1 << 18) - 1));
}

TEST_P(Buffers, WorkThatConflictsWithALiveViewIsRefused) {
  auto samples = runtime().buffer(counting(4)).named("samples");
  auto other = runtime().buffer<int>(4);
  {
    const auto reading = samples.slice(0, 2).read();
    EXPECT_THAT([&] { queue().launch(kernels::increase, Grid{4}, samples, 1); },
                refuses("launch 'increase'", "'values'", "cannot write 'samples'", "read()"));
    EXPECT_THAT([&] { fill(queue(), samples, 0); }, refuses("fill: cannot write 'samples'"));
    queue().launch(kernels::twice, Grid{4}, samples, other);
    queue().launch(kernels::increase, Grid{2}, samples.slice(2, 2), 10);
  }
  {
    const auto writing = samples.write();
    EXPECT_THAT([&] { copy(queue(), samples, other); }, refuses("copy: cannot read 'samples'", "write()"));
  }
  queue().launch(kernels::increase, Grid{4}, samples, 1);
  EXPECT_THAT(samples.to_vector(), ElementsAre(1, 2, 13, 14));
  EXPECT_THAT(other.to_vector(), ElementsAre(0, 2, 4, 6));
}

TEST_P(Buffers, WorkInFlightKeepsThemAlive) {
  constexpr int kCount = 1 << 20;
  auto sum = runtime().buffer<int>(kCount);
  for (int round = 0; round < 4; ++round) {
    queue().launch(kernels::add, Grid{kCount}, runtime().buffer(std::vector<int>(kCount, round)), sum, sum);
  }
  EXPECT_EQ(sum.to_vector(), std::vector<int>(kCount, 6));
}

TEST_P(Buffers, OutOfMemorySaysHowMuchAndLeavesTheQueueWorking) {
  constexpr std::uint64_t kBytes = std::uint64_t{1} << 60;
  auto huge = runtime().buffer<int>(kBytes / sizeof(int)).named("huge");
  const auto error = caught<OutOfMemoryError>([&] { fill(queue(), huge, 1); });
  EXPECT_EQ(error.requested(), kBytes);
  EXPECT_GT(error.available(), 0U);
  const Device owner = device().info().shares_host_memory ? runtime().device("cpu") : device();
  EXPECT_LE(error.available(), owner.info().memory_bytes);
  EXPECT_THAT(error.what(), AllOf(HasSubstr("'huge'"), HasSubstr(std::to_string(kBytes))));

  auto small = runtime().buffer<int>(2);
  fill(queue(), small, 1);
  EXPECT_THAT(small.to_vector(), ElementsAre(1, 1));
}

TEST(Buffer, RefusesSizesAndPositionsThatMakeNoSense) {
  const Runtime runtime{options()};
  const auto values = runtime.buffer<int>(8).named("values");
  constexpr Index kMost = std::numeric_limits<Index>::max();
  EXPECT_THAT([&] { runtime.buffer<int>(-1); }, refuses("-1", "negative"));
  EXPECT_THAT([&] { runtime.buffer<int>(kMost); }, refuses("more than 2^63 - 1 bytes"));
  EXPECT_THAT([&] { (void)values.slice(6, 3); }, refuses("slice(6, 3)", "'values', which has 8 elements"));
  EXPECT_THAT([&] { (void)values.slice(-1, 2); }, refuses("slice(-1, 2)"));
  EXPECT_THAT([&] { (void)values.slice(1, kMost); }, refuses("slice(1, "));
  EXPECT_THAT([&] { values.get(8); }, refuses("get(8)", "'values'"));
  EXPECT_THAT([&] { values.slice(2, 2).get(-1); }, refuses("get(-1)", "2 elements"));
}

TEST(Buffer, IsAlignedForAnyVector) {
  const Runtime runtime{options()};
  for (const int bytes : {1, 100, 3 << 20, 5 << 20}) {
    EXPECT_EQ(reinterpret_cast<std::uintptr_t>(runtime.buffer<char>(bytes, uninitialized).write().data()) % 64, 0U);
  }
}

TEST(Buffer, AMovedViewClosesOnce) {
  const Runtime runtime{options()};
  const Queue queue = runtime.device("cpu").queue();
  auto first = runtime.buffer<int>(1);
  auto second = runtime.buffer<int>(1);
  auto view = first.write();
  view = second.write();
  fill(queue, first, 5);
  EXPECT_EQ(first.get(0), 5);
  EXPECT_THAT([&] { fill(queue, second, 5); }, refuses("host view"));
}

}  // namespace
}  // namespace dc::test
