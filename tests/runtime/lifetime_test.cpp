/// What waits and what is kept when queues and buffers are dropped or read. The discrete device runs nothing until it
/// is waited for, or polled, which runs one command; so what has run shows whether a call has waited.
#include <atomic>
#include <chrono>
#include <future>
#include <utility>

#include "fixture.hpp"
#include "support/discrete.hpp"
#include "support/expectations.hpp"

namespace dc::test {
namespace {

constexpr std::uint64_t kRetiredLimit = std::uint64_t{256} << 20;
constexpr std::uint64_t kDroppedQueueLimit = 256;

class Lifetimes : public ::testing::Test {
 protected:
  /// More commands than the polls of a test can finish.
  static void keep_busy(const Queue& busy, int commands = 1000) {
    for (int i = 0; i < commands; ++i) busy.launch(kernels::nothing, Grid{1});
  }

  /// The library's own thread may be looking at the device as the runtime ends, and is then the one to close it.
  void TearDown() override {
    runtime.reset();
    EXPECT_TRUE(eventually([&] { return discrete_counters().objects <= before.objects; }));
  }

  const DiscreteCounters before = discrete_counters();
  std::optional<Runtime> runtime{std::in_place, options_with([](Options& unpooled) {
                                   unpooled.pool.enabled = false;
                                   unpooled.pooled_queues = 0;
                                 })};
  Queue new_queue() { return runtime->device("discrete:0").queue(); }
};

TEST_F(Lifetimes, DroppingABusyQueueDoesNotWaitAndItsDeviceFinishesTheWork) {
  std::vector<int> out(2);
  {
    const Queue queue = new_queue();
    keep_busy(queue);
    download(queue, runtime->buffer(counting(2, 5)), out);
  }
  EXPECT_THAT(out, Each(0));
  runtime.reset();
  EXPECT_THAT(out, ElementsAre(5, 6));
  EXPECT_EQ(discrete_counters().allocated, before.allocated);
  EXPECT_EQ(discrete_counters().queues, before.queues);
}

TEST_F(Lifetimes, QueuesThatFollowEachOtherAndTrapAreReleased) {
  {
    const Queue first = new_queue();
    const Queue second = new_queue();
    auto values = runtime->buffer<int>(4);
    for (int round = 0; round < 50; ++round) {
      first.launch(kernels::checked_store, Grid{4}, values, 1);
      second.launch(kernels::checked_store, Grid{4}, values, 2);
    }
  }
  runtime.reset();
  EXPECT_EQ(discrete_counters().queues, before.queues);
}

TEST_F(Lifetimes, AChainOfFreshQueuesFollowsOneQueueEachAndKeepsFew) {
  constexpr int kLaunches = 1000;
  auto values = runtime->buffer<int>(4);
  const Queue slow = new_queue();
  keep_busy(slow);
  slow.launch(kernels::increase, Grid{4}, values, 1);
  for (int i = 0; i < kLaunches; ++i) {
    const Queue fresh = new_queue();
    keep_busy(fresh, 10);
    fresh.launch(kernels::increase, Grid{4}, values, 1);
  }
  EXPECT_LE(discrete_counters().follows - before.follows, std::uint64_t{kLaunches});
  EXPECT_LE(discrete_counters().queues - before.queues, kDroppedQueueLimit + 3);
  EXPECT_THAT(values.to_vector(), Each(kLaunches + 1));
}

TEST_F(Lifetimes, ABufferDoesNotKeepReadersThatEndedByFollowingAnotherQueue) {
  const Buffer<int> table = runtime->buffer(counting(4, 0));
  for (int i = 0; i < 500; ++i) {
    const Queue reader = new_queue();
    const Queue other = new_queue();
    auto values = runtime->buffer<int>(4);
    copy(reader, table, values).wait();
    reader.after(fill(other, values, 1));
  }
  EXPECT_LE(discrete_counters().queues - before.queues, 100U);
}

TEST_F(Lifetimes, TrapsOfFreshQueuesThatNobodyWaitsForAreLoggedAndFewAreKept) {
  constexpr int kLaunches = 400;
  for (const bool writes : {false, true}) {
    std::atomic<int> logged = 0;
    const Runtime logging{options_with([&](Options& own) {
      own.log_level = LogLevel::Error;
      own.log_sink = [&](const LogRecord& record) { logged += record.message.starts_with("nothing waited") ? 1 : 0; };
    })};
    Buffer<int> table = logging.buffer<int>(4);
    for (int i = 0; i < kLaunches; ++i) {
      const Queue fresh = logging.device("cpu").queue();
      Buffer<int> own = logging.buffer<int>(4);
      fresh.launch(kernels::checked_store, Grid{4}, writes ? table : own, 1);
      const Event last = copy(fresh, table, own);
      ASSERT_TRUE(eventually([&] { return last.ready(); }));
    }
    EXPECT_GE(logged, kLaunches - 100) << writes;
    EXPECT_THROW(table.get(0), KernelError);
  }
}

TEST_F(Lifetimes, ReadersThatAreMerelyBusyCrowdNoTrapOutOfABuffer) {
  Buffer<int> table = runtime->buffer<int>(4);
  const Queue followed = new_queue();
  keep_busy(followed);
  std::vector<Queue> readers;
  const auto read_and_follow = [&] {
    for (int i = 0; i < 20; ++i) {
      const Queue& busy = readers.emplace_back(new_queue());
      copy(busy, table, runtime->buffer<int>(4)).wait();
      keep_busy(busy);
      busy.after(followed.mark());
    }
  };
  read_and_follow();
  const Queue trapping = new_queue();
  trapping.launch(kernels::checked_store, Grid{4}, runtime->buffer<int>(4), 1);
  const Event read = copy(trapping, table, runtime->buffer<int>(4));
  ASSERT_TRUE(eventually([&] { return read.ready(); }));
  read_and_follow();
  EXPECT_THROW(table.get(0), KernelError);
}

TEST_F(Lifetimes, TheLatestOfAGreatManyTrapsReachesNoEarlierEvent) {
  const Queue follower = new_queue();
  std::vector<Event> marks;
  for (int i = 0; i < 70; ++i) {
    const Event bad = new_queue().launch(kernels::checked_store, Grid{70}, runtime->buffer<int>(70), i);
    ASSERT_TRUE(eventually([&] { return bad.ready(); }));
    follower.after(bad);
    marks.push_back(follower.mark());
  }
  Index last = -1;
  for (Index i = 0; i < 70; ++i) {
    try {
      marks[i].wait();
    } catch (const KernelError& error) {
      EXPECT_EQ(last = error.item().x, i);
    }
  }
  EXPECT_EQ(last, 69);
}

TEST_F(Lifetimes, FollowingAnEventAgainKeepsTheLatestOfAGreatManyTraps) {
  const auto trap = [&](const Queue& on, int item) {
    const Event bad = on.launch(kernels::checked_store, Grid{4}, runtime->buffer<int>(4), item);
    EXPECT_TRUE(eventually([&] { return bad.ready(); }));
    return bad;
  };
  const Queue follower = new_queue();
  for (int i = 0; i < 66; ++i) follower.after(trap(new_queue(), 0));
  const Queue between = new_queue();
  between.after(trap(new_queue(), 1));
  const Event latest = trap(between, 2);
  follower.after(latest);
  follower.after(latest);
  Index last = -1;
  for (int i = 0; i < 70; ++i) {
    try {
      follower.wait();
    } catch (const KernelError& error) {
      last = error.item().x;
    }
  }
  EXPECT_EQ(last, 2);
}

TEST_F(Lifetimes, DroppedBuffersWaitOnlyPastTheLimit) {
  constexpr std::uint64_t kBytes = kRetiredLimit / 4;
  const Queue kept = new_queue();
  for (const bool fresh_queues : {false, true}) {
    std::uint64_t peak = 0;
    for (int i = 0; i < 7; ++i) {
      {
        const Queue queue = fresh_queues ? new_queue() : kept;
        keep_busy(queue);
        queue.launch(kernels::increase, Grid{1}, runtime->buffer<int>(kBytes / sizeof(int)).slice(0, 1), 1);
      }
      peak = std::max(peak, discrete_counters().allocated - before.allocated);
    }
    EXPECT_EQ(peak, kRetiredLimit + kBytes);
    kept.wait();
  }
}

TEST_F(Lifetimes, WaitingForOneQueueFreesWhatTheQueuesThatItFollowedHeld) {
  const Queue first = new_queue();
  const Queue second = new_queue();
  keep_busy(first);
  const Event event = first.launch(kernels::increase, Grid{1}, runtime->buffer<int>(1), 1);
  second.after(event);
  second.wait();
  first.wait();
  EXPECT_EQ(discrete_counters().allocated, before.allocated);
}

TEST_F(Lifetimes, AReadThatWaitsLetsAnotherThreadUseTheRestOfTheBuffer) {
  const Queue queue = new_queue();
  const Queue other = new_queue();
  auto values = runtime->buffer<int>(8);
  queue.launch(kernels::increase, Grid{4}, values.slice(0, 4), 1);

  std::vector<std::future<void>> launches;
  {
    const WithDiscrete hook{{.on_wait = [&] {
      launches.push_back(
          std::async(std::launch::async, [&] { other.launch(kernels::increase, Grid{4}, values.slice(4, 4), 1); }));
      // The limit only turns a deadlock into a failure.
      EXPECT_EQ(launches.back().wait_for(std::chrono::minutes{1}), std::future_status::ready);
    }}};
    EXPECT_EQ(values.get(0), 1);
  }
  ASSERT_FALSE(launches.empty());
  for (auto& launch : launches) launch.get();
  EXPECT_EQ(values.get(4), std::ssize(launches));
}

}  // namespace
}  // namespace dc::test
