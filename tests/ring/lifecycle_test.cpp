#include <sys/wait.h>
#include <unistd.h>

#include <future>

#include "fixture.hpp"

namespace dc::test {
namespace {

class RingLife : public RingTest {};
DC_TEST_ON_EVERY_BACKEND(RingLife);

TEST_P(RingLife, KeepsMessagesAndStateWhileInactive) {
  const RingSystem rings = system();
  const RingKernel tally = rings.launch("tally", kernels::tally, {});
  const auto in = rings.sender<int>("tally");
  EXPECT_EQ(tally.status().state, RingState::Inactive);
  tally.activate();
  in.send(numbers(1, 4));
  rings.drain(kPatience);
  EXPECT_EQ(tally.status().state, RingState::Active);

  tally.deactivate();
  in.send(numbers(4, 11));
  ASSERT_TRUE(parks(rings));
  EXPECT_EQ(tally.status().depth, 7);
  EXPECT_EQ(tally.states<Tally>()[0].sum, 6);
  tally.activate();
  rings.drain(kPatience);
  EXPECT_EQ(tally.states<Tally>()[0].sum, 55);
}

TEST_P(RingLife, HoldsItsBuffersWhileActive) {
  auto table = runtime().buffer<int>(numbers(10, 14)).named("table");
  auto found = runtime().buffer<int>(4).named("found");
  queue().launch(kernels::plain, Grid{4}, table);
  const RingSystem rings = system();
  rings.launch("gather", kernels::gather, {.lanes = 2}, table, found);
  const auto in = rings.sender<int>("gather");
  {
    const auto view = found.read();
    EXPECT_THAT([&] { rings.activate(); }, refuses("activate 'gather'", "'found'", "host view"));
    table.write()[3] = 0;
  }
  rings.activate();
  in.send(numbers(0, 2));
  rings.drain(kPatience);
  EXPECT_THAT(table.to_vector(), ElementsAre(11, 12, 13, 0));
  EXPECT_THAT([&] { found.to_vector(); }, refuses("cannot read 'found' while ring kernel 'gather' is active"));
  EXPECT_THAT([&] { table.write()[0] = 0; }, refuses("cannot write 'table'", "deactivate"));
  EXPECT_THAT([&] { queue().launch(kernels::plain, Grid{4}, table); }, refuses("ring kernel 'gather'"));

  rings.deactivate();
  EXPECT_THAT(found.to_vector(), ElementsAre(11, 12, 0, 0));
  found.write()[3] = 7;
  queue().launch(kernels::plain, Grid{4}, table);
  rings.activate();
  in.send(2);
  rings.drain(kPatience);
  rings.terminate();
  EXPECT_THAT(found.to_vector(), ElementsAre(11, 12, 14, 7));
}

TEST_P(RingLife, DropsWhatIsSentToATerminatedKernel) {
  const RingSystem rings = system();
  const RingKernel count = rings.launch("count", kernels::count, {}, false);
  const RingKernel tally = rings.launch("tally", kernels::tally, {.capacity = 4});
  rings.connect("count", "tally");
  const auto in = rings.sender<int>("count");
  const auto direct = rings.sender<int>("tally");
  count.activate();
  in.send(100);
  ASSERT_TRUE(parks(rings));
  tally.terminate();
  rings.drain(kPatience);
  EXPECT_EQ(tally.status().dropped, 100);
  EXPECT_EQ(tally.status().state, RingState::Terminated);
  EXPECT_THAT([&] { direct.send(1); }, refuses("send to 'tally': it has been terminated"));
  EXPECT_THAT([&] { tally.activate(); }, refuses("terminated"));
}

TEST_P(RingLife, TerminatesWithFullQueuesAndAccountsForEveryMessage) {
  const RingSystem rings = system();
  const RingKernel first = rings.launch("first", kernels::add, {.lanes = 3, .capacity = 4}, 0);
  const RingKernel second = rings.launch("second", kernels::add, {.lanes = 2, .capacity = 4}, 0);
  rings.connect("first", "second");
  const auto in = rings.sender<int>("first");
  const auto out = rings.receiver<int>("second", {.capacity = 4});
  rings.activate();
  std::uint64_t accepted = 0;
  auto sending = std::async(std::launch::async, [&] {
    while (in.send(1)) ++accepted;
  });
  ASSERT_TRUE(eventually([&] { return second.status().unsent == 2 && first.status().unsent != 0; }));
  ASSERT_TRUE(parks(rings));
  rings.terminate();
  EXPECT_THAT([&] { sending.get(); }, refuses("terminated"));

  const RingStatus a = first.status();
  const RingStatus b = second.status();
  EXPECT_EQ(a.processed + a.dropped, accepted);
  EXPECT_EQ(a.processed, a.sent + a.unsent);
  EXPECT_EQ(b.processed + b.dropped, a.sent);
  EXPECT_EQ(b.processed, 4 + b.unsent);
  EXPECT_EQ(a.depth + b.depth, 0);
  EXPECT_EQ(receive(out, 5).size(), 4);
  rings.terminate();
}

TEST_P(RingLife, CountsEachMessageOnceWheneverItIsTerminated) {
  for (int round = 0; round < 20; ++round) {
    const RingSystem rings = system();
    const RingKernel add = rings.launch("add", kernels::add, {.capacity = 2}, 0);
    const RingKernel slow = rings.launch("slow", kernels::dawdle, {.capacity = 2});
    rings.connect("add", "slow");
    const auto through = rings.sender<int>("add");
    const auto direct = rings.sender<int>("slow");
    const auto out = rings.receiver<unsigned>("slow");
    rings.activate();
    through.send(std::vector(4, 100'000));
    direct.send(std::vector(4 + round % 5, 100'000));
    rings.terminate();
    EXPECT_EQ(add.status().sent + add.status().unsent + add.status().dropped, 4);
    EXPECT_EQ(slow.status().processed + slow.status().dropped, add.status().sent + 4 + round % 5);
  }
}

TEST_P(RingLife, StopsWithoutGoingThroughAllLanes) {
  if (device().info().kind != DeviceKind::Cpu) GTEST_SKIP() << "the device's lanes all run at once";
  const RingSystem rings = system();
  const RingKernel slow = rings.launch("slow", kernels::dawdle, {.lanes = 4096});
  const auto in = rings.sender<int>("slow");
  const auto out = rings.receiver<unsigned>("slow");
  in.broadcast(1'000'000);
  ASSERT_TRUE(parks(rings));
  rings.activate();
  ASSERT_TRUE(eventually([&] { return slow.status().processed != 0; }));
  rings.terminate();
  EXPECT_LT(slow.status().processed, 3000);
}

TEST(RingStop, LetsOtherThreadsGoOnWhileItWaitsForAHandler) {
  const RingSystem rings = system_on_cpu();
  const RingKernel slow = rings.launch("slow", kernels::dawdle, {});
  const auto in = rings.sender<int>("slow");
  const auto out = rings.receiver<unsigned>("slow");
  rings.activate();
  in.send(500'000'000);
  std::this_thread::sleep_for(50ms);
  const std::jthread stopping{[&] { slow.deactivate(); }};
  std::this_thread::sleep_for(50ms);
  EXPECT_EQ(slow.status().processed, 0);
  EXPECT_EQ(out.receive(1ms), std::nullopt);
}

TEST_P(RingLife, EndsABusySystemWithItsLastHandle) {
  auto rows = runtime().buffer<int>(4);
  std::optional<Sender<Tagged>> in;
  {
    const RingSystem rings = system();
    rings.launch("relay", kernels::relay_rows, {.lanes = 4}, rows.view(4, 1));
    rings.connect("relay", "relay");
    in = rings.sender<Tagged>("relay");
    rings.activate();
    in->send({-1, 2'000'000'000});
    ASSERT_TRUE(eventually([&] { return rings.kernel("relay").status().processed > 10; }));
    EXPECT_FALSE(rings.status().is_parked);
    EXPECT_THAT([&] { rings.drain(1ms); }, refuses<TimeoutError>("still at work"));
  }
  EXPECT_THAT([&] { rows.get(0); }, refuses("is active"));
  in.reset();
  EXPECT_GT(rows.get(0), 0);
}

TEST_P(RingLife, WakesFromParkingForEachMessage) {
  const RingSystem rings = system({.park_after = 0s});
  rings.launch("add", kernels::add, {}, 1);
  const auto in = rings.sender<int>("add");
  const auto out = rings.receiver<int>("add");
  rings.activate();
  for (int i = 0; i < 200; ++i) {
    std::this_thread::sleep_for(i * 10us);  // Meets every stage of falling asleep.
    in.send(i);
    ASSERT_EQ(out.receive(kPatience), i + 1);
  }
  EXPECT_TRUE(parks(rings));
}

TEST(RingFork, FailsClearlyInTheChild) {
  std::optional<RingSystem> rings = system_on_cpu();
  rings->launch("tally", kernels::tally, {});
  std::optional<Sender<int>> in = rings->sender<int>("tally");
  rings->activate();
  const pid_t child = fork();
  if (child == 0) {
    const bool is_refused = ::testing::Value([&] { in->send(1); }, refuses<DeviceError>("fork"));
    in.reset();
    rings.reset();
    _exit(is_refused ? 0 : 1);
  }
  int status = -1;
  waitpid(child, &status, 0);
  EXPECT_EQ(status, 0);
}

}  // namespace
}  // namespace dc::test
