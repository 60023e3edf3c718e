#include <thread>

#include "fixture.hpp"

namespace dc::test {
namespace {

class Queues : public DeviceTest {};
DC_TEST_ON_EVERY_DEVICE(Queues);

TEST_P(Queues, RunALongBacklogInOrder) {
  const auto in = runtime().buffer<unsigned>(100);
  auto state = runtime().buffer<unsigned>(100);
  unsigned expected = 0;
  for (unsigned salt = 0; salt < 3000; ++salt) {
    queue().launch(kernels::mix, Grid{100}, in, state, salt);
    expected = expected * 31 + salt;
  }
  EXPECT_THAT(state.to_vector(), Each(expected));
}

TEST_P(Queues, FinishWorkThatNobodyWaitsFor) {
  auto values = runtime().buffer<int>(1 << 16);
  const Event first = queue().launch(kernels::increase, Grid{values.size()}, values, 1);
  const Event second = device().queue().launch(kernels::increase, Grid{values.size()}, values, 1);
  while (!second.ready()) std::this_thread::yield();
  EXPECT_TRUE(first.ready());
  EXPECT_EQ(values.get(0), 2);
}

TEST_P(Queues, AreOrderedByTheBuffersThatTheyShare) {
  constexpr int kCount = 1 << 16;
  const Queue other = device().queue();
  auto shared = runtime().buffer<int>(kCount);
  auto total = runtime().buffer<int>(kCount);
  for (int round = 0; round < 20; ++round) {
    queue().launch(kernels::increase, Grid{kCount}, shared, 1);
    other.launch(kernels::add, Grid{kCount}, shared, total, total);
  }
  EXPECT_EQ(total.to_vector(), std::vector<int>(kCount, 210));
}

TEST_P(Queues, CanFollowAnEventOfAnyDevice) {
  for (const Device& producer : {device(), runtime().device("discrete:1")}) {
    auto values = runtime().buffer<int>(1 << 20);
    const Event event = fill(producer.queue(), values, 1);
    queue().after(event);
    queue().after(Event{});
    queue().wait();
    EXPECT_TRUE(event.ready());
  }
}

TEST_P(Queues, TimeWorkOnTheirOwnClock) {
  auto values = runtime().buffer<int>(1 << 20);
  const Timestamp start = queue().timestamp();
  Event event;
  const Milliseconds inner =
      queue().time([&] { event = queue().launch(kernels::increase, Grid{values.size()}, values, 1); });
  EXPECT_TRUE(event.ready());
  EXPECT_GT(inner.count(), 0);
  EXPECT_GE(queue().timestamp().since(start), inner);
  EXPECT_THAT([&] { runtime().device("discrete:1").queue().timestamp().since(start); }, refuses("one device"));
}

TEST_P(Queues, MayBeSharedByThreads) {
  constexpr int kThreads = 4;
  constexpr int kRounds = 200;
  auto first = runtime().buffer<int>(500);
  auto second = runtime().buffer<int>(500);
  std::vector<std::thread> threads;
  threads.reserve(kThreads);
  for (int index = 0; index < kThreads; ++index) {
    threads.emplace_back([&, index] {
      const Queue own = index % 2 == 0 ? queue() : device().queue();
      for (int round = 0; round < kRounds; ++round) {
        own.launch(kernels::increase, Grid{500}, first, 1);
        // Both orders of the same two buffers, which must not deadlock.
        const Event event = index < 2 ? own.launch(kernels::add, Grid{500}, first, second, second)
                                      : own.launch(kernels::add, Grid{500}, second, first, second);
        if (round % 16 == 0) event.wait();
        if (round % 50 == 0) {
          EXPECT_GT(first.get(0), round);
        }
      }
    });
  }
  for (std::thread& thread : threads) thread.join();
  EXPECT_THAT(first.to_vector(), Each(kThreads * kRounds));
  EXPECT_THAT(second.to_vector(), Each(second.get(0)));
}

class Traps : public DeviceTest {};
DC_TEST_ON_EVERY_DEVICE(Traps);

TEST_P(Traps, NameTheKernelThePlaceAndTheItem) {
  auto out = runtime().buffer<int>(1000);
  queue().launch(kernels::checked_store, Grid{1000}, out, 777);
  queue().launch(kernels::increase, Grid{1000}, out, 10);
  const auto error = caught<KernelError>([&] { queue().wait(); });
  EXPECT_EQ(error.kernel(), "checked_store");
  EXPECT_THAT(error.location(), HasSubstr("kernels.cpp:"));
  EXPECT_EQ(error.item().x, 777);
  EXPECT_THAT(error.what(), AllOf(HasSubstr("ctx.global_id.x != forbidden"), HasSubstr("'checked_store'"),
                                  HasSubstr("(777, 0, 0)"), HasSubstr(error.location())));

  std::vector<int> expected(1000, 11);
  expected[777] = 10;
  EXPECT_EQ(out.to_vector(), expected);
}

TEST_P(Traps, SurfaceOnceAtAnyKindOfWait) {
  auto out = runtime().buffer<int>(4);
  const auto trap = [&] { return queue().launch(kernels::checked_store, Grid{4}, out, 2); };
  EXPECT_THROW(trap().wait(), KernelError);
  trap();
  EXPECT_THROW(out.get(0), KernelError);
  trap();
  EXPECT_THROW((void)out.write(), KernelError);
  trap();
  device().queue().launch(kernels::increase, Grid{4}, out, 1);
  EXPECT_THROW(out.to_vector(), KernelError);
  queue().wait();
  EXPECT_THAT(out.to_vector(), ElementsAre(2, 2, 1, 2));
}

TEST_P(Traps, LeaveTheOtherResultsInAHostRange) {
  std::vector<int> out(3);
  EXPECT_THROW(queue().launch(kernels::checked_store, Grid{3}, out, 1), KernelError);
  EXPECT_THAT(out, ElementsAre(1, 0, 1));
}

TEST_P(Traps, ReachAWaitOnAnyQueueThatConsumesTheirDataOnce) {
  for (const Device& consumer : {device(), runtime().device("discrete:1"), runtime().device("cpu")}) {
    for (const bool is_known_done : {false, true}) {
      auto bad = runtime().buffer<int>(4);
      auto copied = runtime().buffer<int>(4);
      const Event trapped = queue().launch(kernels::checked_store, Grid{4}, bad, 2);
      while (is_known_done && !trapped.ready()) std::this_thread::yield();
      const Queue other = consumer.queue();
      copy(other, bad, copied);
      EXPECT_EQ(caught<KernelError>([&] { other.wait(); }).kernel(), "checked_store");
      other.wait();
      queue().wait();
      EXPECT_THAT(copied.to_vector(), ElementsAre(1, 1, 0, 1));
    }
  }
}

TEST_P(Traps, ReachHostAccessThroughAChainOfDroppedQueues) {
  auto values = runtime().buffer<int>(4);
  device().queue().launch(kernels::checked_store, Grid{4}, values, 2);
  for (int i = 0; i < 40; ++i) {
    auto next = runtime().buffer<int>(4);
    copy(device().queue(), values, next);
    values = next;
  }
  EXPECT_THROW((void)values.read(), KernelError);
  EXPECT_THAT(values.to_vector(), ElementsAre(1, 1, 0, 1));
}

TEST_P(Traps, ReachAQueueThatFollowsTheirEventButNotAnEarlierOne) {
  auto out = runtime().buffer<int>(4);
  const Event earlier = queue().launch(kernels::increase, Grid{4}, out, 1);
  const Event trapped = queue().launch(kernels::checked_store, Grid{4}, out, 0);
  const Queue other = device().queue();
  other.after(earlier);
  while (!trapped.ready()) std::this_thread::yield();
  other.wait();
  other.after(trapped);
  EXPECT_THROW(other.wait(), KernelError);
  queue().wait();
}

TEST_P(Traps, DoNotDisturbAnotherQueue) {
  auto out = runtime().buffer<int>(4);
  const Event trapped = queue().launch(kernels::checked_store, Grid{4}, out, 0);
  while (!trapped.ready()) std::this_thread::yield();
  std::vector<int> unrelated(4);
  device().queue().launch(kernels::checked_store, Grid{4}, unrelated, -1);
  EXPECT_THAT(unrelated, Each(1));
  EXPECT_THROW(trapped.wait(), KernelError);
}

}  // namespace
}  // namespace dc::test
