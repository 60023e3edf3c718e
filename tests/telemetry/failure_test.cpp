/// Being watched changes no result, and what fails is counted once.
#include "fixture.hpp"

namespace dc::test {
namespace {

using WatchedFailure = OnDiscrete;

TEST_F(WatchedFailure, ALaunchRunsThoughItsDeviceCannotTimeIt) {
  auto values = queue.buffer<float>(8);
  int launches = 0;
  for (const std::string_view call : {"timestamp", "timestamp_elapsed"}) {
    for (const int spared : {0, 1}) {
      queue.launch(kernels::increase, Grid{8}, values).wait();
      const Profiler profiler;
      const WithDiscrete settings{{.intercept = [&, calls = 0](std::string_view name) mutable {
        return name == call && calls++ >= (call == "timestamp" ? spared : 0) ? DC_FAILED : DC_OK;
      }}};
      queue.launch(kernels::increase, Grid{8}, values);
      launches += 2;
      const KernelProfile kernel = profiler.stop().kernels.at(0);
      EXPECT_EQ(kernel.count, 1);
      EXPECT_FALSE(kernel.device_time) << call;
    }
  }
  EXPECT_THAT(values.to_vector(), Each(launches));
}

TEST_F(WatchedFailure, ALaunchThatIsRefusedIsNoLaunchAndOneThatIsRetriedIsOne) {
  const Profiler profiler;
  const Metrics metrics;
  {
    const WithDiscrete refusing{failing("launch", DC_FAILED)};
    EXPECT_THROW(queue.launch(kernels::nothing, Grid{1}), DeviceError);
  }
  const WithDiscrete busy{failing("launch", DC_BUSY, 2)};
  queue.launch(kernels::nothing, Grid{1});
  const Profile profile = profiler.stop();
  EXPECT_EQ(profile.kernels.at(0).count, 1);
  EXPECT_EQ(value_of(metrics, "dotcompute.kernel.launches", {}), 1);
  EXPECT_EQ(value_of(metrics, "dotcompute.errors", {{"type", "call"}, {"device", "discrete:0"}}), 3);
  EXPECT_EQ(value_of(metrics, "dotcompute.recoveries", {{"type", "retry"}}), 2);
  EXPECT_EQ(value_of(metrics, "dotcompute.device.health", {{"device", "discrete:0"}}), 1);
  EXPECT_THAT(profile.report(), ::testing::ContainsRegex("recovery: retry +discrete:0 +2 "));
}

TEST_F(WatchedFailure, ATrapIsCountedAndStillReportedByTheNextWait) {
  const Profiler profiler;
  const Event launch = queue.launch(kernels::insist, Grid{4}, 3);
  const IncidentProfile trap = profiler.stop().incidents.at(0);
  EXPECT_EQ(std::tie(trap.type, trap.count), std::tuple("trap", 1));
  EXPECT_THAT(trap.last_message, HasSubstr("'insist' at item (3, 0, 0)"));
  EXPECT_THROW(launch.wait(), KernelError);
}

TEST_F(WatchedFailure, TheHostsLackOfMemoryIsCounted) {
  const Metrics metrics;
  EXPECT_THROW(static_cast<void>(runtime.buffer<char>(Index{1} << 60).write()), OutOfMemoryError);
  EXPECT_GE(value_of(metrics, "dotcompute.errors", {{"type", "memory"}, {"device", "host"}}), 1);
}

TEST(WatchedLoss, EndsTheSessionWithoutTimesAndLeavesNothingBehind) {
  const std::uint64_t objects = discrete_counters().objects;
  {
    const Queue queue = Runtime{options()}.device("discrete:0").queue();
    const Profiler profiler;
    const Metrics metrics;
    queue.launch(kernels::nothing, Grid{1}).wait();
    queue.launch(kernels::nothing, Grid{1});
    const WithDiscrete losing{failing("queue_wait", DC_DEVICE_LOST)};
    const KernelProfile kernel = profiler.stop().kernels.at(0);
    EXPECT_EQ(kernel.count, 2);
    EXPECT_EQ(known(kernel.device_time).count, 1);
    EXPECT_EQ(value_of(metrics, "dotcompute.errors", {{"type", "lost"}}), 1);
    EXPECT_EQ(value_of(metrics, "dotcompute.device.health", {{"device", "discrete:0"}}), 2);
    EXPECT_FALSE(point_of(metrics.collect(), "dotcompute.device.memory.used", {{"device", "discrete:0"}}));
    EXPECT_THROW(queue.wait(), DeviceLostError);
  }
  EXPECT_TRUE(eventually([&] { return discrete_counters().objects <= objects; }));
}

}  // namespace
}  // namespace dc::test
