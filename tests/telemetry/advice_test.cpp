#include "fixture.hpp"

namespace dc::test {
namespace {

using Advising = OnDiscrete;

template <class Work>
std::vector<std::string> advice_on(Advice::Kind kind, const Work& work) {
  const Profiler profiler;
  work();
  std::vector<std::string> messages;
  for (const Advice& each : profiler.stop().advice) {
    if (each.kind == kind) messages.push_back(each.message);
  }
  return messages;
}

template <class... Parts>
auto is_one_saying(const Parts&... parts) {
  return ElementsAre(AllOf(HasSubstr(parts)...));
}

TEST_F(Advising, FindsABufferThatBouncesButNotOneThatIsOnlyReadOrFed) {
  auto values = runtime.buffer(std::vector<float>(1024)).named("weights");
  const auto bouncing = [&](auto between) {
    return advice_on(Advice::Kind::BouncingBuffer, [&] {
      for (int i = 0; i < 6; ++i) {
        queue.launch(kernels::increase, Grid{1024}, values);
        between();
      }
    });
  };
  EXPECT_THAT(bouncing([&] { values.write()[0] = 0; }),
              is_one_saying("'weights'", "discrete:0", "5 times", "kernel 'increase'", "48 KiB"));
  EXPECT_THAT(bouncing([&] { EXPECT_GT(values.read()[0], 0); }), IsEmpty());
  const std::vector<float> input(512);
  std::vector<float> output(512);
  EXPECT_THAT(bouncing([&] {
                upload(queue, input, values.slice(0, 512));
                download(queue, values.slice(512, 512), output).wait();
              }),
              IsEmpty());
  const auto download_and_upload = [&](const std::vector<float>& from) {
    return bouncing([&] {
      download(queue, values.slice(0, 512), output).wait();
      upload(queue, from, values.slice(0, 512));
    });
  };
  EXPECT_THAT(download_and_upload(input), IsEmpty());
  EXPECT_THAT(download_and_upload(output), is_one_saying("'weights'", "6 times"));
}

TEST_F(Advising, FindsAHostRangeThatIsPassedAgainAndAgain) {
  std::vector<float> values(1024);
  EXPECT_THAT(advice_on(Advice::Kind::BouncingBuffer,
                        [&] {
                          for (int i = 0; i < 4; ++i) queue.launch(kernels::increase, Grid{1024}, values);
                        }),
              is_one_saying("host range of 4 KiB", "3 times", "dc::Buffer"));
}

TEST_F(Advising, NamesTheLineOfAGatherButNotOfConsecutiveAccessesOrOfTheLibrary) {
  queue = runtime.device("cpu").queue();
  const auto places = runtime.buffer<int>(256);
  const auto table = runtime.buffer<float>(256);
  auto found = runtime.buffer<float>(256);
  EXPECT_THAT(advice_on(Advice::Kind::Gathers,
                        [&] {
                          queue.launch(kernels::look_up, Grid{256}, places, table, found);
                          queue.launch(kernels::add, Grid{256}, table, table, found);
                          sort(queue, found);
                        }),
              is_one_saying("'look_up'", "kernels.cpp:15:28: "));
}

TEST_F(Advising, SaysWhyAKernelIsScalarUnlessItAsksToBe) {
  queue = runtime.device("cpu").queue();
  auto values = runtime.buffer<float>(64);
  const auto scalar = [&](const Module& module) {
    return advice_on(Advice::Kind::ScalarKernel, [&] { queue.launch(module.kernel("plus"), Grid{64}, values); });
  };
  EXPECT_THAT(scalar(runtime.compile(source_adding(1), {.optimization = 0})), is_one_saying("'plus'", "level is 0"));
  EXPECT_THAT(scalar(runtime.compile(source_adding(1))), IsEmpty());
  EXPECT_THAT(scalar(runtime.compile(source_adding(1, "DC_SERIAL"))), IsEmpty());
}

TEST_F(Advising, FindsCompilesThatRepeatButNotThoseOfDifferentKernels) {
  const auto repeated = [](const Options& own, int count, auto source) {
    return advice_on(Advice::Kind::RepeatedCompiles, [&, fresh = Runtime{own}] {
      for (int i = 0; i < count; ++i) fresh.compile(source(i), {.name = "a.cpp"});
    });
  };
  Options own = without_disk_cache();
  EXPECT_THAT(repeated(own, 3, [](int i) { return source_adding(i); }),
              is_one_saying("'a.cpp'", "3 versions", "(plus)"));
  EXPECT_THAT(repeated(own, 3, [](int i) { return source_adding(0, "DC_NAME(\"k" + std::to_string(i) + "\")"); }),
              IsEmpty());
  const auto same = [](int) { return source_adding(0); };
  EXPECT_THAT(repeated(own, 3, same), IsEmpty());
  EXPECT_THAT(repeated(own, 30, same), is_one_saying("again 29 times"));
  own.cache.memory_entries = 0;
  EXPECT_THAT(repeated(own, 2, same), is_one_saying("2 times with the same text"));
}

TEST_F(Advising, FindsManySmallLaunchesButNotFewOrLargeOrRecordedOnes) {
  const auto small = [&](
                         const Recorder& work, int count, int items, const std::function<void()>& then = [] {}) {
    return advice_on(Advice::Kind::SmallLaunches, [&] {
      for (int i = 0; i < count; ++i) work.launch(kernels::nothing, Grid{items});
      then();
    });
  };
  EXPECT_THAT(small(queue, 150, 2), is_one_saying("'nothing'", "150 launches of 2 items", "runs for 2 us"));
  EXPECT_THAT(small(queue, 20, 2), IsEmpty());
  EXPECT_THAT(small(queue, 150, 100), IsEmpty());
  const Graph graph{queue.device(), {.fusion = false}};
  EXPECT_THAT(small(graph, 150, 2, [&] { queue.run(graph); }), IsEmpty());
}

}  // namespace
}  // namespace dc::test
