/// What moves between memories, counted by the discrete plugin.
#include <utility>

#include "fixture.hpp"
#include "support/discrete.hpp"

namespace dc::test {
namespace {

class Migration : public ::testing::Test {
 protected:
  /// The ints uploaded and downloaded since the last call.
  std::pair<int, int> moved() {
    const DiscreteCounters now = discrete_counters();
    const DiscreteCounters then = std::exchange(last_, now);
    return {(now.uploaded - then.uploaded) / sizeof(int), (now.downloaded - then.downloaded) / sizeof(int)};
  }

  Runtime runtime{options_with([](Options& plain) { plain.pool.enabled = plain.recovery.reduce_memory = false; })};
  Queue queue = runtime.device("discrete:0").queue();

 private:
  DiscreteCounters last_ = discrete_counters();
};

TEST_F(Migration, DataMovesOnceAndStays) {
  auto values = runtime.buffer(counting(100));
  queue.launch(kernels::increase, Grid{100}, values, 1);
  queue.launch(kernels::increase, Grid{100}, values, 1);
  EXPECT_EQ(moved(), std::pair(100, 0));
  EXPECT_EQ(values.get(5), 7);
  EXPECT_EQ(moved(), std::pair(0, 1));
  EXPECT_EQ(values.read()[5], 7);
  EXPECT_EQ(values.read()[6], 8);
  queue.launch(kernels::increase, Grid{100}, values, 1);
  EXPECT_EQ(moved(), std::pair(0, 100));
}

TEST_F(Migration, OnlyTheRangesThatChangedMove) {
  auto values = queue.buffer(counting(100));
  EXPECT_EQ(moved(), std::pair(100, 0));
  values.slice(10, 5).write()[0] = -1;
  queue.launch(kernels::increase, Grid{100}, values, 1);
  EXPECT_EQ(moved(), std::pair(5, 5));
  EXPECT_THAT(values.slice(9, 3).to_vector(), ElementsAre(10, 0, 12));
}

TEST_F(Migration, ZerosAndUninitializedElementsNeverMove) {
  auto zeros = runtime.buffer<int>(100);
  auto unset = runtime.buffer<int>(100, uninitialized);
  EXPECT_EQ(zeros.read()[0], 0);
  queue.launch(kernels::add, Grid{100}, zeros, zeros, unset);
  EXPECT_EQ(moved(), std::pair(0, 0));
  EXPECT_THAT(unset.to_vector(), Each(0));
}

TEST_F(Migration, OutSavesTheUploadUnlessTheRangeIsAlsoRead) {
  auto in = runtime.buffer(counting(100));
  auto out = runtime.buffer(counting(100));
  queue.launch(kernels::twice, Grid{100}, in, out);
  EXPECT_EQ(moved(), std::pair(100, 0));
  auto both = runtime.buffer(counting(100));
  queue.launch(kernels::twice, Grid{100}, both, both);
  EXPECT_EQ(moved(), std::pair(100, 0));
  EXPECT_EQ(both.to_vector(), out.to_vector());
}

TEST_F(Migration, HostRangesMoveOnlyAsTheSignatureSays) {
  const std::vector<int> in = counting(30);
  std::vector<int> out(20);
  queue.launch(kernels::twice, Grid{20}, in, out);
  EXPECT_EQ(moved(), std::pair(30, 20));
}

TEST_F(Migration, TwoDevicesWorkOnTwoHalves) {
  const Queue second = runtime.device("discrete:1").queue();
  auto values = runtime.buffer(counting(100));
  for (int round = 0; round < 3; ++round) {
    queue.launch(kernels::increase, Grid{50}, values.slice(0, 50), 1);
    second.launch(kernels::increase, Grid{50}, values.slice(50, 50), 1);
  }
  EXPECT_EQ(moved(), std::pair(100, 0));
  queue.launch(kernels::increase, Grid{100}, values, 1);
  EXPECT_EQ(moved(), std::pair(50, 50));
  EXPECT_EQ(values.to_vector(), counting(100, 4));
}

TEST_F(Migration, ALaunchDoesNotWaitForItsOwnDevice) {
  auto values = runtime.buffer(counting(100));
  const Event first = queue.launch(kernels::increase, Grid{100}, values, 1);
  const Event second = queue.launch(kernels::increase, Grid{100}, values, 1);
  queue.device().queue().launch(kernels::increase, Grid{100}, values, 1);
  EXPECT_FALSE(second.ready());
  EXPECT_FALSE(queue.launch(kernels::nothing, Grid{1}).ready());
  EXPECT_TRUE(first.ready());
}

TEST_F(Migration, ADroppedBufferIsFreedOnceItsWorkIsDone) {
  const std::uint64_t before = discrete_counters().allocated;
  {
    auto values = runtime.buffer<int>(100);
    for (int round = 0; round < 10; ++round) queue.launch(kernels::increase, Grid{100}, values, 1);
  }
  EXPECT_EQ(discrete_counters().allocated, before + 400);
  queue.wait();
  EXPECT_EQ(discrete_counters().allocated, before);
}

TEST_F(Migration, AFullDeviceWaitsForDroppedBuffersBeforeItFails) {
  constexpr std::uint64_t kCount = kDiscreteMemory / sizeof(int) * 2 / 3;
  const auto use = [&](Buffer<int> values) {
    for (int round = 0; round < 10; ++round) queue.launch(kernels::increase, Grid{1}, values.slice(0, 1), 1);
    return values;
  };
  use(runtime.buffer<int>(kCount));
  const Buffer<int> kept = use(runtime.buffer<int>(kCount));
  const auto error = caught<OutOfMemoryError>([&] { use(runtime.buffer<int>(kCount)); });
  EXPECT_EQ(error.available(), kDiscreteMemory - kept.size_bytes());
  EXPECT_EQ(kept.get(0), 10);
}

}  // namespace
}  // namespace dc::test
