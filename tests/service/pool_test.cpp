/// Pools of memory and of queues, and memory pressure.
#include <atomic>
#include <mutex>

#include "fixture.hpp"
#include "support/discrete.hpp"

namespace dc::test {
namespace {

using namespace std::chrono_literals;

constexpr std::uint64_t kMiB = 1 << 20;

class Pools : public DeviceTest {
 protected:
  void SetUp() override {
    DeviceTest::SetUp();
    if (!IsSkipped()) restart(options());
  }
  Buffer<char> take(std::uint64_t bytes) { return queue().buffer<char>(bytes, uninitialized); }
  PoolStatistics statistics() { return device().pool_statistics(); }
};
DC_TEST_ON_EVERY_DEVICE(Pools);

TEST_P(Pools, ServeASteadyLoopFromOneBlock) {
  for (int i = 0; i < 200; ++i) take(4 * kMiB);
  EXPECT_EQ(statistics().misses, 1U);
  EXPECT_EQ(statistics().hits, 199U);
  EXPECT_EQ(statistics().active_bytes, 0U);
  EXPECT_EQ(statistics().pooled_bytes, 4 * kMiB);
  EXPECT_EQ(statistics().peak_active_bytes, 4 * kMiB);
}

TEST_P(Pools, CountWhatIsWastedAndNeverGiveTwiceTheSize) {
  take(4096);
  const auto served = take(3072);
  EXPECT_EQ(statistics().active_bytes, 4096U);
  EXPECT_DOUBLE_EQ(statistics().fragmentation(), 0.25);
  take(8192);
  const auto small = take(4096);
  EXPECT_EQ(statistics().hits, 1U);
  EXPECT_EQ(statistics().active_blocks, 2U);
  EXPECT_EQ(statistics().pooled_blocks, 1U);
}

TEST_P(Pools, GiveZerosInABlockThatWasUsed) {
  for (const int count : {100, 1 << 20}) {
    fill(queue(), queue().buffer<int>(count), 7).wait();
    EXPECT_TRUE(queue().buffer<int>(count).to_vector() == std::vector<int>(count));
    auto values = runtime().buffer<int>(count);
    queue().launch(kernels::increase, Grid{count}, values, 1);
    EXPECT_TRUE(values.to_vector() == std::vector<int>(count, 1));
  }
  EXPECT_GE(statistics().hits, 4U);
}

TEST_P(Pools, KeepABlockFromOtherQueuesUntilItsWorkIsDone) {
  constexpr int kCount = 1 << 14;
  const Queue other = device().queue();
  auto sum = runtime().buffer<int>(kCount);
  for (int round = 0; round < 100; ++round) {
    {
      auto scratch = queue().buffer<int>(kCount, uninitialized);
      fill(queue(), scratch, 1);
      for (int i = 0; i < 5; ++i) queue().launch(kernels::add, Grid{kCount}, scratch, sum, sum);
    }
    // Taken for the first queue or for the other, and in both cases written by the other.
    auto next = (round % 2 == 0 ? queue() : other).buffer<int>(kCount, uninitialized);
    fill(other, next, -1000).wait();
  }
  EXPECT_TRUE(sum.to_vector() == std::vector<int>(kCount, 500));
  EXPECT_GT(statistics().hits, 0U);
}

TEST_P(Pools, TrimTheOldestFirst) {
  take(1024);
  take(4096);
  EXPECT_EQ(device().trim(4096), 1024U);
  take(4096);
  EXPECT_EQ(statistics().hits, 1U);
  EXPECT_EQ(device().trim(), 4096U);
  EXPECT_EQ(statistics().pooled_bytes, 0U);
}

TEST_P(Pools, KeepToTheirLimits) {
  restart(options_with([](Options& own) { own.pool = {.size_classes = 5, .max_bytes = 10000}; }));
  take(4097);
  EXPECT_EQ(statistics().pooled_blocks, 0U);
  static_cast<void>(std::vector{take(4096), take(4096), take(4096)});
  EXPECT_EQ(statistics().pooled_bytes, 8192U);

  restart(without_pool());
  for (int i = 0; i < 3; ++i) take(100);
  EXPECT_EQ(statistics().misses, 3U);
  EXPECT_EQ(statistics().pooled_blocks, 0U);
}

TEST_P(Pools, ReuseQueuesOfTheSamePriorityWithoutTheirTraps) {
  auto values = runtime().buffer<int>(4);
  {
    const Queue first = device().queue();
    EXPECT_THROW(first.launch(kernels::checked_store, Grid{4}, values, 1).wait(), KernelError);
  }
  values = {};
  const QueuePoolStatistics before = device().queue_statistics();
  for (int i = 0; i < 100; ++i) device().queue().launch(kernels::nothing, Grid{1}).wait();
  EXPECT_EQ(device().queue_statistics().reused, before.reused + 100);
  EXPECT_EQ(device().queue_statistics().created, before.created);
  device().queue({.priority = Priority::High}).launch(kernels::nothing, Grid{1}).wait();
  EXPECT_EQ(device().queue_statistics().created, before.created + 1);
}

TEST_P(Pools, GetAQueueBackThoughItsResultsAndEventsAreKept) {
  std::vector<Buffer<int>> results;
  std::vector<Event> events;
  for (int i = 0; i < 100; ++i) {
    auto& result = results.emplace_back(runtime().buffer<int>(4));
    events.emplace_back(device().queue().launch(kernels::increase, Grid{4}, result, i)).wait();
  }
  EXPECT_LE(device().queue_statistics().created, 2U);
  for (int i = 0; i < 100; ++i) {
    queue().launch(kernels::increase, Grid{4}, results[i], 1);
    EXPECT_EQ(results[i].get(3), i + 1);
  }
}

TEST(Pool, GetsBackABufferThatWasDroppedInUseWithoutBeingCalled) {
  const Runtime runtime{options_with([](Options& own) { own.pool.retention = 1ms; })};
  const Queue queue = runtime.device("discrete").queue();
  const std::uint64_t before = discrete_counters().allocated;
  queue.launch(kernels::increase, Grid{100}, queue.buffer<int>(100), 1);
  EXPECT_GT(discrete_counters().allocated, before);
  EXPECT_TRUE(eventually([&] { return discrete_counters().allocated == before; }));
}

TEST(Pool, HasTwentyOneClassesByDefault) {
  const Runtime runtime{options()};
  const Queue queue = runtime.device("cpu").queue();
  queue.buffer<char>(256 * kMiB + 1, uninitialized);
  EXPECT_EQ(runtime.pool_statistics().pooled_bytes, 0U);
  queue.buffer<char>(256 * kMiB, uninitialized);
  EXPECT_EQ(runtime.trim(), 256 * kMiB);
}

TEST(Pool, ReleasesABlockAfterItsRetentionTimeWithoutBeingCalled) {
  const Runtime runtime{options_with([](Options& own) { own.pool.retention = 5ms; })};
  const std::uint64_t before = discrete_counters().allocated;
  for (int round = 0; round < 2; ++round) {
    runtime.device("discrete").queue().buffer<int>(100);
    EXPECT_TRUE(eventually([&] { return discrete_counters().allocated == before; }));
  }
}

TEST(Pool, GivesWayToARequestOfAnotherSize) {
  const WithDiscrete small{{.memory_bytes = 10000}};
  const Queue queue = Runtime{options()}.device("discrete").queue();
  queue.buffer<char>(4096);
  EXPECT_EQ(queue.buffer<char>(9999).size(), 9999);
  EXPECT_EQ(queue.device().health().state, Health::Healthy);
}

TEST(QueuePool, KeepsAsManyAsItIsToldAndPassesPrioritiesOn) {
  const Device device = Runtime{options_with([](Options& own) { own.pooled_queues = 2; })}.device("discrete");
  static_cast<void>(std::vector{device.queue(), device.queue(), device.queue()});
  EXPECT_EQ(device.queue_statistics().idle, 2U);
  device.queue({.priority = Priority::Low});
  EXPECT_EQ(discrete_counters().last_priority, DC_PRIORITY_LOW);
}

class Pressure : public ::testing::Test {
 protected:
  const WithDiscrete small{{.memory_bytes = 10000}};
  const Device device = Runtime{without_pool()}.device("discrete");
  const Queue queue = device.queue();
};

TEST_F(Pressure, ChangesAtEachThreshold) {
  int level = 0;
  for (const int threshold : {6000, 7500, 8500, 9500}) {
    const auto below = queue.buffer<char>(threshold - 1);
    EXPECT_EQ(device.pressure().level, static_cast<PressureLevel>(level));
    const auto last = queue.buffer<char>(1);
    EXPECT_EQ(device.pressure().level, static_cast<PressureLevel>(++level));
    EXPECT_EQ(device.pressure().used_bytes, threshold);
  }
}

TEST_F(Pressure, IsToldUpAndDownToACallbackThatMayFreeMemory) {
  std::mutex mutex;
  std::vector<PressureLevel> told;
  auto ballast = queue.buffer<char>(9600);
  const Subscription subscription = device.on_pressure([&](const MemoryPressure& now) {
    ballast = {};
    const std::lock_guard lock{mutex};
    told.push_back(now.level);
  });
  ASSERT_TRUE(eventually([&] {
    const std::lock_guard lock{mutex};
    return told.size() == 2;
  }));
  EXPECT_THAT(told, ElementsAre(PressureLevel::Emergency, PressureLevel::Normal));
}

TEST_F(Pressure, CallbacksMayEndEachOther) {
  Subscription subscriptions[2];
  std::atomic<int> arrived = 0;
  std::atomic<int> finished = 0;
  for (const int i : {0, 1}) {
    subscriptions[i] = device.on_pressure([&, i](const MemoryPressure&) {
      ++arrived;
      eventually([&] { return arrived == 2; });
      subscriptions[1 - i].reset();
      ++finished;
    });
  }
  const auto ballast = queue.buffer<char>(9600);
  EXPECT_TRUE(eventually([&] { return finished == 2; }));
}

TEST_F(Pressure, IsNotToldAfterTheSubscriptionEnds) {
  std::atomic<int> ended = 0;
  std::atomic<int> kept = 0;
  static_cast<void>(device.on_pressure([&](const MemoryPressure&) { ++ended; }));
  const Subscription subscription = device.on_pressure([&](const MemoryPressure&) { ++kept; });
  auto ballast = queue.buffer<char>(9600);
  ASSERT_TRUE(eventually([&] { return kept == 1; }));
  ballast = {};
  ASSERT_TRUE(eventually([&] { return kept == 2; }));
  EXPECT_EQ(ended, 0);
}

}  // namespace
}  // namespace dc::test
