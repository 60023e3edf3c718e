#include "metal/api.hpp"
#include "metal/fixture.hpp"

namespace dc::test {
namespace {

using namespace std::chrono_literals;

class MetalQueues : public MetalTest {
 protected:
  /// Zeros on the device, with the kernel loaded and nothing left to run.
  Buffer<int> warm_buffer(const Queue& on) {
    auto values = on.buffer<int>(64);
    on.launch(kernels::increase, Grid{64}, values, 0).wait();
    count_afresh();
    return values;
  }
};
DC_TEST_ON_METAL(MetalQueues);

TEST_P(MetalQueues, StartALaunchAtOnceOnAnIdleGpu) {
  auto values = warm_buffer(queue());
  queue().launch(kernels::increase, Grid{64}, values, 1);
  EXPECT_EQ(counted(&MetalCounters::commits), 1U);
}

TEST_P(MetalQueues, BatchLaunchesBehindABusyGpuAndCommitTheRestUnasked) {
  auto values = warm_buffer(queue());
  set_metal_settings({.is_stalled = true});
  for (int i = 0; i < 100; ++i) queue().launch(kernels::increase, Grid{64}, values, 1);
  // Two at once, and three full batches. Two launches are in the open one.
  EXPECT_EQ(counted(&MetalCounters::commits), 5U);
  EXPECT_EQ(counted(&MetalCounters::compute_encoders), 6U);
  set_metal_settings({});
  EXPECT_TRUE(eventually([&] { return counted(&MetalCounters::commits) == 6; }));
  EXPECT_THAT(values.to_vector(), Each(100));
}

TEST_P(MetalQueues, GiveProductsToPerformanceShadersBetweenTheirLaunches) {
  auto values = queue().buffer<float>(12);
  auto marks = warm_buffer(queue());
  const auto multiply = [&] {
    dc::fill(queue(), values, 3);
    queue().launch(kernels::increase, Grid{64}, marks, 1);
    gemm(queue(), values.view(2, 2), values.slice(4, 4).view(2, 2), values.slice(8, 4).view(2, 2), {.alpha = 0.5});
    queue().launch(kernels::increase, Grid{64}, marks, 1);
    EXPECT_THAT(values.slice(8, 4).to_vector(), Each(9));
    queue().wait();
    EXPECT_TRUE(eventually(metal_is_idle));
  };
  multiply();
  const std::int64_t objects = metal_counters().objects;
  for (int i = 0; i < 20; ++i) multiply();
  EXPECT_EQ(counted(&MetalCounters::matrix_products), 21U);
  EXPECT_TRUE(eventually([&] { return metal_counters().objects <= objects; }));
}

TEST_P(MetalQueues, KeepLargeLaunchesInCommandBuffersOfTheirOwn) {
  auto values = warm_buffer(queue());
  queue().launch(kernels::nothing, Grid{1}).wait();
  count_afresh();
  set_metal_settings({.is_stalled = true});
  for (int i = 0; i < 4; ++i) queue().launch(kernels::nothing, Grid{1 << 26});
  EXPECT_EQ(counted(&MetalCounters::commits), 4U);
}

TEST_P(MetalQueues, GoOnAfterMetalHasMadeThemWaitForACommandBuffer) {
  auto values = warm_buffer(queue());
  set_metal_settings({.is_stalled = true});
  std::thread resume{[&] {
    eventually([&] { return counted(&MetalCounters::commits) == 64; });
    set_metal_settings({});
  }};
  for (int i = 0; i < 100; ++i) {
    queue().launch(kernels::increase, Grid{64}, values, 1);
    queue().timestamp();
  }
  resume.join();
  EXPECT_THAT(values.to_vector(), Each(100));
}

TEST_P(MetalQueues, FollowEachOtherThroughEventsWithoutTheHost) {
  auto values = warm_buffer(queue());
  const Queue other = device().queue();
  set_metal_settings({.is_stalled = true});
  for (int i = 0; i < 5; ++i) queue().launch(kernels::increase, Grid{64}, values, 1);
  auto doubled = other.buffer<int>(64);
  other.launch(kernels::twice, Grid{64}, values, doubled);
  EXPECT_EQ(counted(&MetalCounters::event_waits), 1U);
  set_metal_settings({});
  EXPECT_THAT(doubled.to_vector(), Each(10));
}

TEST_P(MetalQueues, MarkEachLaunchWithItsKernel) {
  auto values = warm_buffer(queue());
  EXPECT_THAT(metal_counters().last_marker, HasSubstr("increase"));
  queue().launch(kernels::nothing, Grid{1});
  EXPECT_THAT(metal_counters().last_marker, HasSubstr("nothing"));
}

TEST_P(MetalQueues, TakeTimestampsFromTheGpusClock) {
  const Timestamp start = queue().timestamp();
  queue().wait();
  set_metal_settings({.is_stalled = true});
  const Timestamp end = queue().timestamp();
  std::this_thread::sleep_for(20ms);
  set_metal_settings({});
  EXPECT_THAT(end.since(start), AllOf(::testing::Ge(20ms), ::testing::Lt(1min)));
}

TEST_P(MetalQueues, ComeFromAPoolOfTheGivenSize) {
  restart(options_with([](Options& changed) { changed.pooled_queues = 2; }));
  const QueuePoolStatistics before = device().queue_statistics();
  for (int round = 0; round < 2; ++round) {
    const std::vector<Queue> three{device().queue(), device().queue(), device().queue()};
  }
  EXPECT_EQ(device().queue_statistics().created - before.created, 4U);
  EXPECT_EQ(device().queue_statistics().reused - before.reused, 2U);
}

TEST_P(MetalQueues, LoseTheDeviceToTheWatchdogAndFreeThoseThatFollow) {
  const Runtime own{fresh_options()};
  const Device gpu = own.device(GetParam().device());
  const Queue first = gpu.queue();
  const Queue second = gpu.queue();
  auto values = warm_buffer(first);
  set_metal_settings({.is_stalled = true});
  first.launch(kernels::increase, Grid{64}, values, 1);
  for (int i = 0; i < 4; ++i) second.launch(kernels::increase, Grid{64}, values, 1);
  set_metal_settings({.next_error = metal::kCommandBufferErrorTimeout});
  EXPECT_THAT([&] { second.wait(); }, refuses<DeviceLostError>("watchdog", "shorter launches", "Error 2"));
  EXPECT_THROW(first.wait(), DeviceLostError);
  EXPECT_THROW(values.to_vector(), Error);
  EXPECT_EQ(gpu.health().state, Health::Lost);
  EXPECT_TRUE(eventually(metal_is_idle));

  // Another opening of the same GPU is not affected.
  EXPECT_THAT(warm_buffer(queue()).to_vector(), Each(0));
}

TEST_P(MetalQueues, SayWhyACommandBufferFailed) {
  for (const auto& [code, reason] : {std::pair{&metal::kCommandBufferErrorInternal, "a command buffer failed"},
                                     std::pair{&metal::kCommandBufferErrorPageFault, "outside its buffers"},
                                     std::pair{&metal::kCommandBufferErrorOutOfMemory, "did not fit"},
                                     std::pair{&metal::kCommandBufferErrorDeviceRemoved, "unplugged"}}) {
    const Queue own = Runtime{fresh_options()}.device(GetParam().device()).queue();
    set_metal_settings({.next_error = code->value});
    const auto read_clock = [&] {
      own.timestamp();
      own.wait();
    };
    EXPECT_THAT(read_clock, refuses<DeviceLostError>(reason));
  }
}

}  // namespace
}  // namespace dc::test
