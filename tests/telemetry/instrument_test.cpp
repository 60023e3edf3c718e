#include <atomic>
#include <mutex>

#include "fixture.hpp"
#include "support/process.hpp"

namespace dc::test {
namespace {

/// Writes down what it hears of the launches on a device.
class Diary final : public Instrument {
 public:
  explicit Diary(Interest interest, std::string device = "discrete:0")
      : interest_(interest), device_(std::move(device)) {}

  Interest started(const Activity& activity, std::any& note) override {
    if (activity.kind != Activity::Kind::Launch || activity.device != device_) return Interest::None;
    note = activity.items;
    write("started", note);
    return interest_;
  }
  void ended(const Activity& /*activity*/, std::any& note) override { write("ended", note); }
  void completed(const Activity& activity, std::any& note) override {
    write("completed " + std::string{activity.name}, note);
    times.push_back({activity.began, activity.device_began, activity.device_began + known(activity.device_time)});
  }

  std::vector<std::string> lines;
  std::vector<std::array<Activity::Clock::time_point, 3>> times;

 private:
  void write(const std::string& what, const std::any& note) {
    const std::lock_guard lock{mutex_};
    lines.push_back(what + " " + std::to_string(std::any_cast<std::uint64_t>(note)));
  }

  const Interest interest_;
  const std::string device_;
  std::mutex mutex_;
};

class Thrower final : public Instrument {
 public:
  Interest started(const Activity& /*activity*/, std::any& /*note*/) override {
    if (calls_++ % 2 != 0) throw std::runtime_error{"at the start"};
    return Interest::DeviceTime;
  }
  void ended(const Activity& /*activity*/, std::any& /*note*/) override { throw std::runtime_error{"at the end"}; }
  void completed(const Activity& /*activity*/, std::any& /*note*/) override { throw std::runtime_error{"later"}; }

 private:
  std::atomic<int> calls_ = 0;
};

using Instruments = OnDiscrete;
using Interest = Instrument::Interest;

TEST_F(Instruments, EachHearsAsMuchAsItAsksForAndKeepsItsOwnNote) {
  std::vector<std::shared_ptr<Diary>> diaries;
  std::vector<Subscription> attached;
  for (const Interest interest : {Interest::End, Interest::None, Interest::HostTime, Interest::DeviceTime}) {
    attached.push_back(attach(diaries.emplace_back(std::make_shared<Diary>(interest))));
  }
  queue.launch(kernels::nothing, Grid{1});
  queue.launch(kernels::nothing, Grid{2});
  queue.wait();
  EXPECT_THAT(diaries[0]->lines, ElementsAre("started 1", "ended 1", "started 2", "ended 2"));
  EXPECT_THAT(diaries[1]->lines, ElementsAre("started 1", "started 2"));
  EXPECT_EQ(diaries[2]->lines, diaries[0]->lines);
  EXPECT_THAT(diaries[3]->lines, ElementsAre("started 1", "ended 1", "started 2", "ended 2", "completed nothing 1",
                                             "completed nothing 2"));
}

TEST_F(Instruments, OneThatHasLeftHearsNoMoreAndIsLetGo) {
  const auto diary = std::make_shared<Diary>(Interest::DeviceTime);
  Subscription attached = attach(diary);
  queue.launch(kernels::nothing, Grid{1});
  attached.reset();
  EXPECT_EQ(diary.use_count(), 1);
  queue.launch(kernels::nothing, Grid{2}).wait();
  EXPECT_THAT(diary->lines, ElementsAre("started 1", "ended 1"));
}

TEST_F(Instruments, WhatOneThrowsReachesNeitherTheWorkNorTheOthers) {
  const Subscription thrower = attach(std::make_shared<Thrower>());
  const Profiler profiler;
  auto values = queue.buffer<float>(4);
  for (int i = 0; i < 10; ++i) queue.launch(kernels::increase, Grid{4}, values);
  EXPECT_THAT(values.to_vector(), Each(10));
  EXPECT_EQ(known(profiler.stop().kernels.at(0).device_time).count, 10);
}

TEST_F(Instruments, RefusesNullAndASeventeenth) {
  EXPECT_THAT([] { return attach(nullptr); }, refuses("null"));
  std::vector<Metrics> many(16);
  EXPECT_THAT([] { return Profiler{}; }, refuses("16 instruments"));
  queue.launch(kernels::nothing, Grid{1});
  for (const Metrics& each : many) EXPECT_EQ(value_of(each, "dotcompute.kernel.launches", {}), 1);
}

TEST_F(Instruments, ComeAndGoWhileOtherThreadsLaunch) {
  std::atomic<int> launches = 0;
  std::vector<std::jthread> threads(3);
  for (std::jthread& thread : threads) {
    thread = std::jthread{[&](const std::stop_token& stop) {
      for (const Queue own = runtime.device("cpu").queue(); !stop.stop_requested(); ++launches) {
        own.launch(kernels::nothing, Grid{1}).wait();
      }
    }};
  }
  for (int round = 0; round < 20; ++round) {
    const Profiler profiler;
    const Metrics metrics;
    const int before = launches;
    ASSERT_TRUE(eventually([&] { return launches >= before + 10; }));
    EXPECT_GE(value_of(metrics, "dotcompute.kernel.launches", {}), 7);
    EXPECT_GE((round % 2 == 0 ? profiler.stop() : profiler.snapshot()).kernels.at(0).count, 7);
  }
}

TEST_F(Instruments, TheChildOfAForkStartsWithoutThem) {
  const auto diary = std::make_shared<Diary>(Interest::End);
  const Subscription attached = attach(diary);
  const Profiler inherited;
  queue.launch(kernels::nothing, Grid{1});
  EXPECT_TRUE(holds_in_child([&] {
    const Profiler own;
    Runtime{options()}.device("discrete:0").queue().launch(kernels::nothing, Grid{1});
    return own.stop().kernels.at(0).count == 1 && diary->lines.size() == 2 &&
           ::testing::Value([&] { inherited.stop(); }, refuses<DeviceError>("fork()"));
  }));
}

class DevicesClock : public DeviceTest {};
DC_TEST_ON_EVERY_BACKEND(DevicesClock);

TEST_P(DevicesClock, PutsALaunchAfterItsCallAndAfterTheQueueThatItFollows) {
  if (GetParam().backend == "discrete") GTEST_SKIP() << "its clock is made up";
  restart(options());
  auto values = queue().buffer<float>(1 << 20);
  queue().launch(kernels::increase, Grid{values.size()}, values).wait();
  const auto diary = std::make_shared<Diary>(Interest::DeviceTime, device().info().id);
  const Subscription attached = attach(diary);
  const Queue second = device().queue();
  for (int i = 0; i < 20; ++i) queue().launch(kernels::increase, Grid{values.size()}, values);
  second.launch(kernels::increase, Grid{1}, values).wait();
  catch_up(CatchUp::Wait);

  ASSERT_THAT(diary->times, SizeIs(21));
  std::ranges::sort(diary->times);
  for (const auto& [called, began, ended] : diary->times) EXPECT_LE(called, began);
  EXPECT_GE(diary->times[20][1], diary->times[19][1]);
}

}  // namespace
}  // namespace dc::test
