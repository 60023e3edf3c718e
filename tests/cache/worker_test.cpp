/// The compiler's process: how it is cancelled, limited and ended.
#include <fcntl.h>
#include <poll.h>
#include <sys/stat.h>
#include <unistd.h>

#include <chrono>
#include <csignal>
#include <future>
#include <thread>

#include "bundle/descriptor.hpp"
#include "fixture.hpp"
#include "kernels.dc.hpp"

namespace dc::test {
namespace {

class Worker : public CacheTest {
 protected:
  Worker() { mkfifo(pipe.c_str(), 0600); }

  /// Returns once the compiler has opened the pipe, where it then stays until the result is closed.
  bundle::Descriptor catch_compiler() const { return bundle::Descriptor{open(pipe.c_str(), O_WRONLY | O_CLOEXEC)}; }
  /// Waits for the reader to go.
  static bool is_abandoned(const bundle::Descriptor& held) {
    pollfd watched{held.get(), 0, 0};
    return poll(&watched, 1, 120'000) == 1;
  }

  const std::string pipe = folder.path() / "pipe";
  const std::string stalling = source("1", "#include \"" + pipe + "\"");
};

TEST_F(Worker, AStopThatCameEarlierStartsNothing) {
  const Runtime runtime = fresh();
  const std::stop_source stop;
  stop.request_stop();
  EXPECT_THROW(runtime.compile(source("1"), {}, stop.get_token()), CancelledError);
  EXPECT_THROW(runtime.kernel(kernels::seven).build(runtime.device("cpu"), stop.get_token()), CancelledError);
  EXPECT_THAT(workers(), IsEmpty());
}

TEST_F(Worker, AStopEndsACompileAndTheNextOneWorks) {
  const Runtime runtime = fresh();
  const std::stop_source stop;
  auto compile = std::async(std::launch::async, [&] { runtime.compile(stalling, {}, stop.get_token()); });
  const bundle::Descriptor held = catch_compiler();
  stop.request_stop();
  EXPECT_THAT([&] { compile.get(); }, refuses<CancelledError>("'kernels.cpp' was cancelled"));
  EXPECT_TRUE(is_abandoned(held));
  EXPECT_EQ(answer(runtime, source("2")), 2);
}

TEST_F(Worker, AStopEndsTheBuildOfAKernelOrOfALaunch) {
  install_compiler("if [ -p '" + pipe + "' ]; then read line < '" + pipe + "'; fi");
  settings.targets = {"scalar"};
  const Runtime runtime = fresh();
  const Device device = runtime.device("cpu");
  const Kernel kernel = runtime.kernel(kernels::seven);
  std::vector<int> out{0};
  for (const bool is_launch : {false, true}) {
    const std::stop_source stop;
    auto build = std::async(std::launch::async, [&] {
      if (!is_launch) kernel.build(device, stop.get_token());
      if (is_launch) device.queue({.stop = stop.get_token()}).launch(kernel, Grid{1}, out);
    });
    const bundle::Descriptor held = catch_compiler();
    stop.request_stop();
    EXPECT_THROW(build.get(), CancelledError);
  }
  fs::remove(pipe);
  device.queue().launch(kernel, Grid{1}, out);
  EXPECT_THAT(out, ElementsAre(7));
}

TEST_F(Worker, AStopEndsTheWaitForATurnAndSparesTheCompileAhead) {
  const Runtime runtime = fresh();
  const Module earlier = runtime.compile(source("3"));
  auto ahead = std::async(std::launch::async, [&] { return runtime.compile(stalling); });
  {
    const bundle::Descriptor held = catch_compiler();
    const std::stop_source stop;
    std::future<void> waiting[] = {
        std::async(std::launch::async, [&] { runtime.compile(stalling, {}, stop.get_token()); }),
        std::async(std::launch::async, [&] { runtime.compile(source("2"), {}, stop.get_token()); }),
        std::async(std::launch::async,
                   [&] { earlier.kernel("answer").build(runtime.device("cpu"), stop.get_token()); })};
    for (auto& each : waiting) EXPECT_EQ(each.wait_for(std::chrono::milliseconds{30}), std::future_status::timeout);
    EXPECT_EQ(runtime.compile(source("3")).kernels().size(), 1U) << "a hit does not wait";
    stop.request_stop();
    for (auto& each : waiting) EXPECT_THROW(each.get(), CancelledError);
  }
  EXPECT_EQ(answer(runtime, ahead.get()), 1);
  EXPECT_THAT(workers(), SizeIs(1));
}

TEST_F(Worker, WhatCameThroughAPipeIsNotKept) {
  const Runtime runtime = fresh();
  auto compile = std::async(std::launch::async, [&] { runtime.compile(stalling); });
  catch_compiler();
  compile.get();
  EXPECT_EQ(runtime.cache_statistics().memory_entries, 0U);
}

TEST_F(Worker, IsStoppedAtItsMemoryLimitAndRestarted) {
  std::string macros = "#define M0 1,\n";
  for (int i = 1; i <= 24; ++i) {
    const std::string half = " M" + std::to_string(i - 1);
    macros += "#define M" + std::to_string(i) + half + half + "\n";
  }
  settings.compile_memory_limit = 100'000'000;
  record_log();
  const Runtime runtime = fresh();
  EXPECT_THAT([&] { runtime.compile(source("1", macros + "const int kMany[] = {M24};")); },
              refuses<CompilationError>("memory limit of 100000000 bytes", "Options::compile_memory_limit"));
  EXPECT_THAT(log, HasSubstr("was stopped at its memory limit"));
  EXPECT_EQ(answer(runtime, source("2")), 2);
  EXPECT_THAT(workers(), SizeIs(2));
}

TEST_F(Worker, OneThatIsKilledFromOutsideIsWorthARetry) {
  const Runtime runtime = fresh();
  auto compile = std::async(std::launch::async, [&] { runtime.compile(stalling); });
  const bundle::Descriptor held = catch_compiler();
  kill(workers().at(0), SIGKILL);
  EXPECT_THAT([&] { compile.get(); },
              ::testing::Throws<CompilationError>(::testing::Property(&Error::recovery, Recovery::Retry)));
  EXPECT_EQ(answer(runtime, source("2")), 2);
}

TEST_F(Worker, EndsWithAParentThatIsKilledDuringACompile) {
  const pid_t parent = in_child([&] { return fresh().compile(stalling).kernels().empty(); });
  const bundle::Descriptor held = catch_compiler();
  kill(parent, SIGKILL);
  EXPECT_EQ(status_of(parent), SIGKILL);
  EXPECT_TRUE(is_abandoned(held));
}

TEST_F(Worker, OutlastsTheThreadThatStartedItAndAForkedChildButNotItsRuntime) {
  std::optional<Runtime> runtime = fresh();
  std::thread{[&] { runtime->compile(source("1")); }}.join();
  const pid_t child = in_child([&] {
    runtime.reset();
    return true;
  });
  EXPECT_EQ(status_of(child), 0);
  runtime->compile(source("2"));
  ASSERT_THAT(workers(), SizeIs(1));
  runtime.reset();
  EXPECT_FALSE(fs::exists("/proc/" + std::to_string(workers()[0])));
}

}  // namespace
}  // namespace dc::test
