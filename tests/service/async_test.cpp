/// Time-outs, callbacks, futures, coroutines and cancellation.
#include <atomic>
#include <coroutine>
#include <future>
#include <limits>

#include "fixture.hpp"
#include "support/discrete.hpp"

namespace dc::test {
namespace {

using namespace std::chrono_literals;

constexpr const char* kSource = R"(#include <dotcompute/kernel.hpp>
DC_KERNEL void triple(dc::Context ctx, dc::Span<int> values) { values[ctx.global_id.x] *= 3; })";

/// A coroutine that starts at once, and whose result is a `std::future`.
struct Task {
  struct promise_type {
    Task get_return_object() { return {promise.get_future()}; }
    std::suspend_never initial_suspend() { return {}; }
    std::suspend_never final_suspend() noexcept { return {}; }
    void return_value(int value) { promise.set_value(value); }
    void unhandled_exception() { promise.set_exception(std::current_exception()); }

    std::promise<int> promise;
  };

  std::future<int> result;
};

// A coroutine outlives its call, so it owns its arguments.
// NOLINTNEXTLINE(performance-unnecessary-value-param)
Task compile_and_run(Runtime runtime, Queue queue, std::string source) {
  const Module module = co_await runtime.compile_async(source);
  const Kernel kernel = module.kernel("triple");
  co_await kernel.build_async(queue.device());
  auto values = runtime.buffer(counting(4));
  for (int i = 0; i < 3; ++i) co_await queue.launch(kernel, Grid{4}, values);
  co_return values.get(2);
}

class Async : public DeviceTest {};
DC_TEST_ON_EVERY_DEVICE(Async);

TEST_P(Async, CallbacksComeInOrderWithoutAnyWait) {
  constexpr int kCount = 50;
  auto values = runtime().buffer<int>(kCount);
  std::vector<int> seen;
  std::promise<void> last;
  for (int i = 0; i < kCount; ++i) {
    queue().launch(kernels::increase, Grid{1}, values.slice(i, 1), i).then([&, i](const std::exception_ptr& failure) {
      seen.push_back(failure ? -1 : values.get(i));
    });
  }
  queue().mark().then([&](const std::exception_ptr&) { last.set_value(); });
  last.get_future().wait();
  EXPECT_EQ(seen, counting(kCount));
}

TEST_P(Async, ATrapReachesACallbackOrAFutureAndNamesItsKernel) {
  auto values = runtime().buffer<int>(4);
  std::promise<void> told;
  queue().launch(kernels::checked_store, Grid{4}, values, 1).then([&](const std::exception_ptr& failure) {
    failure ? told.set_exception(failure) : told.set_value();
  });
  const std::shared_future<void> outcome = told.get_future();
  EXPECT_THAT([&] { outcome.get(); }, refuses<KernelError>("checked_store"));

  const Future<void> future = queue().launch(kernels::checked_store, Grid{4}, values, 1).future();
  for (int i = 0; i < 2; ++i) EXPECT_THAT([&] { future.get(); }, refuses<KernelError>("checked_store"));
  EXPECT_THAT([&] { future.wait(); }, refuses<KernelError>("checked_store"));
  EXPECT_THAT([&] { future.wait_for(1min); }, refuses<KernelError>("checked_store"));
  EXPECT_TRUE(future.ready());
}

TEST_P(Async, EachTrapReachesItsOwnLaunchAndNoEarlierOne) {
  constexpr int kLaunches = 600;
  auto values = runtime().buffer<int>(kLaunches);
  auto untouched = runtime().buffer<int>(1);
  const Event good = queue().launch(kernels::checked_store, Grid{1}, untouched, -1);
  std::vector<Event> events;
  events.reserve(kLaunches);
  for (int i = 0; i < kLaunches; ++i) {
    events.push_back(queue().launch(kernels::checked_store, Grid{kLaunches}, values, i % 3 == 0 ? -1 : i));
  }
  ASSERT_TRUE(eventually([&] { return events.back().ready(); }));
  good.future().get();
  EXPECT_EQ(untouched.get(0), 1);
  EXPECT_THAT([&] { queue().wait(); }, refuses<KernelError>("(1, 0, 0)", "other launches"));
  queue().mark().wait();
  for (int i = 0; i < kLaunches; ++i) {
    if (i % 3 != 0) {
      EXPECT_EQ(caught<KernelError>([&] { events[i].wait(); }).item().x, i);
      EXPECT_EQ(caught<KernelError>([&] { events[i].future().get(); }).item().x, i);
    }
    events[i].wait();
  }
}

TEST_P(Async, AFutureThatNobodyAsksLeavesItsTrapToTheNextWait) {
  const Future<void> future = queue().launch(kernels::checked_store, Grid{4}, runtime().buffer<int>(4), 1).future();
  ASSERT_TRUE(eventually([&] { return future.ready(); }));
  EXPECT_THROW(queue().wait(), KernelError);
}

TEST_P(Async, AnEventStillThrowsATrapThatItsFutureHasHad) {
  const Event event = queue().launch(kernels::checked_store, Grid{4}, runtime().buffer<int>(4), 1);
  EXPECT_THROW(event.future().get(), KernelError);
  EXPECT_THROW(event.wait(), KernelError);
  event.wait();
}

TEST_P(Async, ARunOfAGraphThatNobodyAsksLeavesItsTrapToo) {
  const Graph graph{device()};
  graph.launch(kernels::checked_store, Grid{4}, runtime().buffer<int>(4), 1);
  const Future<void> run = queue().run_async(graph);
  ASSERT_TRUE(eventually([&] { return run.ready(); }));
  EXPECT_THROW(queue().wait(), KernelError);
  EXPECT_THROW(run.get(), KernelError);
}

TEST_P(Async, EarlierWorkTakesNoTrapFromTheLaunchThatFollowsIt) {
  const auto fresh = [&] { return runtime().buffer<int>(4); };
  const Graph graph{device()};
  graph.launch(kernels::checked_store, Grid{4}, fresh(), -1);
  Buffer<int> earlier = fresh();
  const std::function<Future<void>()> starts[] = {[&] { return queue().run_async(graph); },
                                                  [&] { return copy(queue(), fresh(), earlier).future(); }};
  for (const auto& start : starts) {
    const Future<void> good = start();
    ASSERT_TRUE(eventually([&] { return good.ready(); }));
    const Event mark = queue().mark();
    Buffer<int> spoilt = fresh();
    const Event bad = device().queue().launch(kernels::checked_store, Grid{4}, spoilt, 1);
    ASSERT_TRUE(eventually([&] { return bad.ready(); }));
    const Event user = queue().launch(kernels::increase, Grid{4}, spoilt, 1);
    EXPECT_NO_THROW(good.get());
    EXPECT_NO_THROW(mark.wait());
    EXPECT_NO_THROW(earlier.get(0));
    EXPECT_THROW(user.wait(), KernelError);
  }
}

TEST_P(Async, AMarkPassesOnATrapThatWasOverWhenItsQueueFollowedIt) {
  const Event bad = device().queue().launch(kernels::checked_store, Grid{4}, runtime().buffer<int>(4), 1);
  ASSERT_TRUE(eventually([&] { return bad.ready(); }));
  queue().after(bad);
  const Queue last = device().queue();
  last.after(queue().mark());
  EXPECT_THROW(last.wait(), KernelError);
}

TEST_P(Async, ARunThatTrappedIsRememberedAfterAnyNumberOfGoodOnes) {
  const Graph bad{device(), {.fusion = false}};
  Buffer<int> values = runtime().buffer<int>(4);
  bad.launch(kernels::checked_store, Grid{4}, values, 1);
  bad.launch(kernels::increase, Grid{4}, values, 1);
  const Graph good{device()};
  good.launch(kernels::checked_store, Grid{4}, values, -1);
  const Event trapped = queue().run(bad);
  EXPECT_THROW(queue().wait(), KernelError);
  const Event first = queue().run(good);
  for (int run = 0; run < 4400; ++run) queue().run(good);
  EXPECT_NO_THROW(first.wait());
  EXPECT_THROW(trapped.future().get(), KernelError);
}

TEST(Futures, OneThatHadToTakeATrapLogsItUnlessItIsAsked) {
  std::atomic<int> logged = 0;
  const Runtime runtime{options_with([&](Options& own) {
    own.log_level = LogLevel::Error;
    own.log_sink = [&](const LogRecord& record) { logged += record.message.starts_with("nothing waited") ? 1 : 0; };
  })};
  const Queue queue = runtime.device("cpu").queue();
  Buffer<int> values = runtime.buffer<int>(4);
  const Graph graph{queue.device()};
  graph.launch(kernels::checked_store, Grid{4}, values, 1);
  run_on_host(graph, [](std::span<int>) {}, values);
  EXPECT_THROW(queue.run_async(graph).get(), KernelError);
  queue.run_async(graph);
  EXPECT_TRUE(eventually([&] { return logged != 0; }));
  EXPECT_EQ(logged, 1);
}

TEST_P(Async, ACoroutineAwaitsACompileAndLaunches) {
  EXPECT_EQ(compile_and_run(runtime(), queue(), kSource).result.get(), 54);
  EXPECT_THROW(compile_and_run(runtime(), queue(), "nonsense").result.get(), CompilationError);
}

TEST_P(Async, AStoppedQueueFinishesWhatItHasAndTakesNoMore) {
  std::stop_source stop;
  const Queue stoppable = device().queue({.stop = stop.get_token()});
  auto values = runtime().buffer<int>(4);
  stoppable.launch(kernels::increase, Grid{4}, values, 1);
  stop.request_stop();
  EXPECT_THROW(stoppable.launch(kernels::increase, Grid{4}, values, 1), CancelledError);
  EXPECT_THROW(fill(stoppable, values, 5), CancelledError);
  stoppable.wait();
  EXPECT_THAT(values.to_vector(), Each(1));
}

TEST_P(Async, EventsOfATimedQueueKnowTheirDuration) {
  auto values = runtime().buffer<int>(1 << 20);
  const Queue timed = device().queue({.timing = true});
  Event event;
  const Milliseconds around = timed.time([&] { event = timed.launch(kernels::increase, Grid{1 << 20}, values, 1); });
  EXPECT_GT(event.duration().count(), 0);
  EXPECT_LE(event.duration(), around);
  EXPECT_THAT([&] { fill(queue(), values, 1).duration(); }, refuses("QueueOptions::timing"));
  EXPECT_TRUE(fill(queue(), values, 2).wait_for(std::chrono::hours::max()));
}

class Stalled : public ::testing::Test {
 protected:
  std::optional<WithDiscrete> stall{DiscreteSettings{.is_stalled = true}};
  const Runtime runtime{options()};
  const Queue queue = runtime.device("discrete").queue();
  Buffer<int> values = runtime.buffer<int>(4);
  const Event event = queue.launch(kernels::increase, Grid{4}, values, 1);
};

TEST_F(Stalled, AWaitRunsOutOfTimeAndCanBeRepeated) {
  for (const double seconds : {0.0, -1.0, 0.002, std::numeric_limits<double>::quiet_NaN()}) {
    EXPECT_FALSE(event.wait_for(std::chrono::duration<double>{seconds}));
  }
  const Future<void> future = event.future();
  EXPECT_FALSE(future.wait_for(2ms));
  stall.reset();
  EXPECT_TRUE(future.wait_for(1min));
  EXPECT_TRUE(event.wait_for(0s));
}

TEST_F(Stalled, ATrapIsReportedWithoutWaitingForLaterWork) {
  const Event trapped = queue.launch(kernels::checked_store, Grid{4}, values, 1);
  const Event later = queue.launch(kernels::nothing, Grid{1});
  EXPECT_THROW(trapped.wait(), KernelError);
  EXPECT_FALSE(later.ready());
}

TEST_F(Stalled, AStopEndsAWaitAndAFutureButNotTheWork) {
  std::stop_source stop;
  const Future<void> future = event.future(stop.get_token());
  auto waiter = std::async(std::launch::async, [&] { event.wait(stop.get_token()); });
  stop.request_stop();
  EXPECT_THROW(waiter.get(), CancelledError);
  EXPECT_THROW(future.get(), CancelledError);
  stall.reset();
  EXPECT_THAT(values.to_vector(), Each(1));
}

TEST_F(Stalled, ACallbackThatBlocksOrThrowsHoldsUpNoOtherQueue) {
  std::promise<void> other_called;
  std::promise<void> next_called;
  event.then([waited = other_called.get_future().share()](const std::exception_ptr&) {
    waited.wait();
    throw std::runtime_error{"from the application"};
  });
  event.then([&](const std::exception_ptr&) { next_called.set_value(); });
  stall.reset();
  queue.device().queue().launch(kernels::increase, Grid{4}, values, 1).then([&](const std::exception_ptr&) {
    other_called.set_value();
  });
  EXPECT_EQ(next_called.get_future().wait_for(1min), std::future_status::ready);
}

TEST(Futures, OfACompileCanBeCancelledAndOutliveTheirRuntime) {
  std::stop_source stop;
  stop.request_stop();
  EXPECT_THROW(Runtime{options()}.compile_async(kSource, {}, stop.get_token()).get(), CancelledError);

  std::promise<std::size_t> count;
  Runtime{options()}.compile_async(kSource).then(
      [&](const Future<Module>& module) { count.set_value(module.get().kernels().size()); });
  EXPECT_EQ(count.get_future().get(), 1U);
}

TEST(Futures, FromTheCacheDoNotWaitForACompile) {
  const Runtime runtime{options()};
  runtime.compile(kSource);
  const TemporaryFolder folder;
  const std::string pipe = folder.path() / "never.hpp";
  ASSERT_TRUE(succeeds({"mkfifo", pipe}));
  std::stop_source stop;
  const Future<Module> stuck = runtime.compile_async("#include \"" + pipe + "\"", {}, stop.get_token());
  EXPECT_TRUE(runtime.compile_async(kSource).wait_for(1min));
  EXPECT_FALSE(stuck.ready());
  stop.request_stop();
}

TEST(Futures, OfAValidationAndOfAQuery) {
  const Runtime runtime{options()};
  EXPECT_TRUE(runtime.validate_async("#include <dotcompute/kernel.hpp>\nDC_KERNEL void f() {}").get());
  EXPECT_THAT(runtime.validate_async("int x = y;").get().log, HasSubstr("'y'"));
  const std::stop_source stopped;
  stopped.request_stop();
  EXPECT_THROW(runtime.validate_async("", {}, stopped.get_token()).get(), CancelledError);
  EXPECT_THROW(runtime.validate("", {}, stopped.get_token()), CancelledError);

  const Queue queue = runtime.device("cpu").queue();
  EXPECT_THAT(range(queue, 5, 3).to_vector_async().get(), ElementsAre(5, 6, 7));
  const Future<std::vector<Index>> refused = range(Graph{queue.device()}, 5, 3).to_vector_async();
  EXPECT_THAT([&] { refused.get(); }, refuses("cannot record it"));
}

TEST(Futures, OfAnEmptyEventAreReady) {
  EXPECT_TRUE(Event{}.future().ready());
  std::promise<bool> failed;
  Event{}.then([&](const std::exception_ptr& failure) { failed.set_value(failure != nullptr); });
  EXPECT_FALSE(failed.get_future().get());
}

}  // namespace
}  // namespace dc::test
