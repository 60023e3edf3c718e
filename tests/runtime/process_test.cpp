/// How the runtime lives in an application's process.
#include <pthread.h>
#include <sys/wait.h>
#include <unistd.h>

#include <cfenv>
#include <cstdio>

#include "fixture.hpp"
#include "support/process.hpp"

namespace dc::test {
namespace {

struct Outcome {
  int status;
  std::string output;  ///< Both streams.
};

/// Runs application.cpp with only these variables set, besides what finds libraries and plugins.
Outcome run_application(const std::string& device, const std::string& variables = "") {
  std::string folders;
  for (const std::string& folder : options().plugin_paths) folders += (folders.empty() ? "" : ":") + folder;
  const std::string command = "env -u DOTCOMPUTE_LOG_LEVEL -u DOTCOMPUTE_TARGETS -u DOTCOMPUTE_DEVICE " + variables +
                              " DOTCOMPUTE_PLUGIN_PATH='" + folders + "' '" +
                              (installation() / "bin/runtime_application").string() + "' " + device + " 2>&1";
  std::FILE* pipe = popen(command.c_str(), "r");
  std::string output;
  for (int byte = std::fgetc(pipe); byte != EOF; byte = std::fgetc(pipe)) output += static_cast<char>(byte);
  const int status = pclose(pipe);
  return {WIFEXITED(status) ? WEXITSTATUS(status) : -1, output};
}

std::size_t open_files() { return std::distance(std::filesystem::directory_iterator{"/proc/self/fd"}, {}); }

class Process : public DeviceTest {};
DC_TEST_ON_EVERY_DEVICE(Process);

TEST_P(Process, ExitsSilentlyWithUsedObjectsInGlobalsAndLoadsOnlyItsBackEnd) {
  const Outcome outcome = run_application(GetParam().device());
  EXPECT_EQ(outcome.status, 0);
  EXPECT_EQ(outcome.output, GetParam().backend == "cuda" ? "7 cuda\n" : "7\n");
}

TEST_P(Process, AForkedChildIsRefusedItsParentsObjectsAndCanDropThem) {
  auto values = runtime().buffer<int>(1 << 20);
  std::optional<Queue> own = device().queue();
  for (int i = 0; i < 10; ++i) own->launch(kernels::increase, Grid{values.size()}, values, 1);
  EXPECT_TRUE(holds_in_child([&] {
    const auto refused = [](auto action) { return ::testing::Value(action, refuses<DeviceError>("fork()")); };
    const bool all = refused([&] { own->launch(kernels::increase, Grid{1}, values, 1); }) &&
                     refused([&] { own->wait(); }) && refused([&] { values.get(0); }) &&
                     refused([&] { device().queue(); }) && refused([&] { runtime().validate(""); });
    values = {};
    own.reset();
    return all;
  }));
  EXPECT_EQ(values.get(0), 10);
}

TEST_P(Process, KernelsKeepTheDefaultFloatModeAndTheHostKeepsItsOwn) {
  std::vector<float> out(100'000);
  const auto product = [&](float a, float b) {
    queue().launch(kernels::multiply, Grid{out.size()}, out, a, b);
    return out;
  };
  volatile float small = 1e-10F;
  volatile float third = 1.0F / 3;
  EXPECT_THAT(product(small, 1e-30F), Each(1e-10F * 1e-30F));
  EXPECT_NE(small * 1e-30F, 0.0F);

  const float nearest = third * third;
  std::fenv_t original;
  std::fegetenv(&original);
  std::fesetround(FE_DOWNWARD);
#ifdef __x86_64__
  constexpr unsigned kFlushToZero = 0x8040;
  __builtin_ia32_ldmxcsr(__builtin_ia32_stmxcsr() | kFlushToZero);
#endif
  const std::vector<float> subnormal = product(small, 1e-30F);
  const std::vector<float> rounded = product(third, third);
  volatile float host_rounded = third * third;
  [[maybe_unused]] volatile float host_subnormal = small * 1e-30F;
  std::fesetenv(&original);

  EXPECT_THAT(subnormal, Each(1e-10F * 1e-30F));
  EXPECT_THAT(rounded, Each(nearest));
  EXPECT_LT(+host_rounded, nearest);
#ifdef __x86_64__
  EXPECT_EQ(+host_subnormal, 0.0F);
#endif
}

TEST(Application, AForkedChildRunsOnTheCpuWithANewRuntime) {
  const auto works = [] {
    std::vector<int> values(100'000);
    Runtime{options()}.device("cpu").queue().launch(kernels::increase, Grid{values.size()}, values, 1);
    return values == std::vector<int>(100'000, 1);
  };
  EXPECT_TRUE(works());
  EXPECT_TRUE(holds_in_child(works));
}

TEST(Application, TheFirstWorkOnTheCpuMayBeInTheDestructorOfAGlobal) {
  const Outcome outcome = run_application("cpu at_exit");
  EXPECT_EQ(outcome.status, 0);
  EXPECT_EQ(outcome.output, "7\n");
}

TEST(Application, WorkAtExitUsesNothingThatHasBeenDestroyed) {
  // With these, glibc fills all memory that is freed.
  const Outcome outcome =
      run_application("cpu twice", "MALLOC_PERTURB_=165 GLIBC_TUNABLES=glibc.malloc.tcache_count=0");
  EXPECT_EQ(outcome.status, 0);
  EXPECT_EQ(outcome.output, "sum 2097152, trap at 3, stage\nsum 2097152, trap at 3, stage\n");
}

TEST(Application, ABrokenDriverLeavesTheOtherDevicesWorking) {
  const TemporaryFolder text;
  text.write("libcuda.so.1", "not a library");
  const TemporaryFolder hollow;
  std::filesystem::copy(installation() / "lib/dotcompute/broken-plugins/dotcompute-foreign.so",
                        hollow.path().string() + "/libcuda.so.1");
  for (const auto& [folder, reason] : {std::pair{text.path().string(), "cannot load the NVIDIA driver"},
                                       std::pair{hollow.path().string(), "libcuda.so.1 has no"}}) {
    const std::string variables = "LD_LIBRARY_PATH='" + folder + "':\"$LD_LIBRARY_PATH\"";
    EXPECT_EQ(run_application("", variables).output, "7 cuda\n");
    const Outcome asked = run_application("cuda", variables);
    EXPECT_EQ(asked.status, 1);
    EXPECT_THAT(asked.output, AllOf(HasSubstr(reason), HasSubstr("available devices: cpu:0")));
  }
}

TEST(Application, LogsWhenAskedTo) {
  EXPECT_THAT(run_application("cpu", "DOTCOMPUTE_LOG_LEVEL=debug").output, HasSubstr("loaded 'increase' on cpu:0"));
  EXPECT_EQ(run_application("cpu", "DOTCOMPUTE_LOG_LEVEL=ERROR").output, "7\n");
}

TEST(Application, ARuntimeLeavesNoFileOpenAndManyModulesHoldFew) {
  const std::size_t before = open_files();
  {
    const Runtime runtime{options()};
    EXPECT_FALSE(runtime.validate("nonsense").ok);
    const Queue queue = runtime.device("cpu").queue();
    std::vector<Kernel> loaded;
    std::vector<int> values{0};
    for (int i = 0; i < 150; ++i) {
      loaded.push_back(
          runtime.load(std::string_view{kernels::add.bundle->bytes, kernels::add.bundle->size}).kernel("increase"));
      queue.launch(loaded.back(), Grid{1}, values, 1);
    }
    EXPECT_THAT(values, ElementsAre(150));
    EXPECT_LT(open_files(), before + 100);
  }
  EXPECT_EQ(open_files(), before);
}

TEST(Application, AThreadWithASmallStackCanWaitForAKernelThatNeedsMore) {
  struct Work {
    Queue queue;
    Kernel kernel;
    std::vector<int> out;
  };
  const Runtime runtime{{.targets = {"scalar"}, .use_environment = false}};
  const Module module = runtime.compile(R"(#include <dotcompute/kernel.hpp>
    DC_KERNEL void deep(dc::Context, dc::Span<int> out) {
      int table[100000];
      for (int i = 0; i < 100000; ++i) table[i] = i * out[0];
      out[0] = table[out[1]];
    })");
  Work work{runtime.device("cpu").queue(), module.kernel("deep"), {3, 99'999}};
  work.kernel.build(work.queue.device());

  pthread_attr_t attributes;
  pthread_attr_init(&attributes);
  pthread_attr_setstacksize(&attributes, 256 << 10);
  pthread_t thread;
  const auto body = [](void* given) -> void* {
    auto& [queue, kernel, out] = *static_cast<Work*>(given);
    queue.launch(kernel, Grid{1}, out);
    return nullptr;
  };
  ASSERT_EQ(pthread_create(&thread, &attributes, body, &work), 0);
  pthread_join(thread, nullptr);
  pthread_attr_destroy(&attributes);
  EXPECT_EQ(work.out[0], 299'997);
}

}  // namespace
}  // namespace dc::test
