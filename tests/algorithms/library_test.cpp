/// What all algorithms share: ready code, and scratch memory.
#include <complex>

#include "algorithms/data.hpp"
#include "support/discrete.hpp"

namespace dc::test {
namespace {

class ReadyCode : public AlgorithmTest {
 protected:
  void SetUp() override {
    AlgorithmTest::SetUp();
    if (IsSkipped() || HasFatalFailure()) return;
    if (GetParam().name == "discrete" || GetParam().name == "plugin") GTEST_SKIP() << "it runs CPU code as a GPU would";
    restart(options_with([](Options& changed) {
      changed.compiler = "/nonexistent/compiler";
      changed.cache.disk_entries = 0;
      changed.vendor_libraries = false;
    }));
  }

  template <class T>
  void expect_ready() {
    constexpr int kLength = 20000;
    auto values = buffer_of(small_values<T>(kLength, 1, 9));
    auto other = runtime().buffer<T>(kLength);
    auto count = runtime().buffer<Index>(1);
    const Queue& work = queue();
    reduce(work, values, other);
    reduce(work, values, other, Min{});
    reduce(work, values, other, Max{});
    argmin(work, values, count);
    inclusive_scan(work, values, other);
    copy_if(work, values, other, count, runtime().buffer<bool>(kLength));
    top_k(work, values, other.slice(0, 5));
    sort(work, other);
    sort(work, values, runtime().buffer<int>(kLength));
    EXPECT_EQ(values.get(kLength - 1), 9);
  }
};
DC_TEST_ON_EVERY_BACKEND(ReadyCode);

TEST_P(ReadyCode, CoversTheUsualAlgorithms) {
  expect_ready<float>();
  expect_ready<int>();
  expect_ready<std::int64_t>();
  if (capabilities().doubles) expect_ready<double>();
  auto counts = runtime().buffer<std::uint32_t>(2);
  histogram(queue(), runtime().buffer<float>(3), counts, 0, 1);
  histogram(queue(), runtime().buffer<std::uint8_t>(3), counts);
  histogram(queue(), runtime().buffer<int>(3), counts);
  EXPECT_EQ(counts.get(0), 3);
}

TEST_P(ReadyCode, CoversTheMathsOfFloats) {
  const auto ones = buffer_of(std::vector(1680, 1.0F));
  auto out = runtime().buffer<float>(1680);
  gemm(queue(), ones.view(8, 8), ones.view(8, 8), out.view(8, 8));
  for (const int channels : {1, 8}) {
    convolve(queue(), ones.slice(0, 16), ones.slice(0, 9 * channels), out,
             {.input = {4, 4}, .filter = {3, 3}, .out_channels = channels});
  }
  for (const int length : {11, 32, 840}) {
    auto spectrum = runtime().buffer<std::complex<float>>(length / 2 + 1);
    fft(queue(), ones.slice(0, length), spectrum);
    EXPECT_NEAR(spectrum.get(0).real(), length, 1e-3);
  }
}

TEST_P(ReadyCode, SaysWhatNeedsTheCompiler) {
  auto values = runtime().buffer<short>(4);
  EXPECT_THAT([&] { sort(queue(), values); }, refuses<CompilationError>("sort", "needs the compiler"));
  EXPECT_THAT([&] { query(queue(), values).sum(); }, refuses<CompilationError>("query", "needs the compiler"));
}

class Scratch : public ::testing::Test {
 protected:
  static constexpr std::uint64_t kBytes = 5 << 20;

  /// What the device holds beyond the keys once they are sorted.
  std::uint64_t held_after_sort(const Queue& queue) {
    sort(queue, keys_).wait();
    return held();
  }
  std::uint64_t held() const { return discrete_counters().allocated - before_ - keys_.size_bytes(); }

  static Options with_small_pool(std::chrono::milliseconds retention) {
    return options_with([&](Options& changed) { changed.pool = {.size_classes = 1, .retention = retention}; });
  }
  Device start(std::chrono::milliseconds retention = {}) {
    const Runtime runtime{with_small_pool(retention)};
    const Device device = runtime.device("discrete");
    before_ = discrete_counters().allocated;
    keys_ = runtime.buffer<std::uint8_t>(kBytes);
    return device;
  }

  Buffer<std::uint8_t> keys_;
  std::uint64_t before_ = 0;
};

TEST_F(Scratch, IsKeptForTheNextCallUntilATrimOrTheQueuesEnd) {
  const Device device = start();
  std::optional<Queue> queue = device.queue();
  EXPECT_GE(held_after_sort(*queue), kBytes);
  EXPECT_LT(held_after_sort(*queue), 2 * kBytes);
  EXPECT_GE(device.trim(), kBytes);
  EXPECT_LT(held(), kBytes);
  EXPECT_GE(held_after_sort(*queue), kBytes);
  queue.reset();
  EXPECT_LT(held(), kBytes);
}

TEST_F(Scratch, Expires) {
  const Queue queue = start(std::chrono::milliseconds{20}).queue();
  held_after_sort(queue);
  EXPECT_TRUE(eventually([&] { return held() < kBytes; }));
}

TEST_F(Scratch, GivesWayToABuffer) {
  const WithDiscrete small{{.memory_bytes = 5 * kBytes / 2}};
  const Device device = start();
  const Queue queue = device.queue();
  held_after_sort(queue);
  EXPECT_EQ(queue.buffer<std::uint8_t>(kBytes).size(), kBytes);
  EXPECT_EQ(device.health().evictions, 0);
}

TEST(Algorithms, GoOnOnTheFallbackDeviceWhereverALaunchFails) {
  const Runtime runtime{options_with([](Options& changed) { changed.recovery.fallback_device = "cpu"; })};
  const Queue queue = runtime.device("discrete").queue();
  for (const int failing_launch : {1, 2, 3}) {
    auto ones = runtime.buffer<int>(std::vector(100000, 1));
    int launches = 0;
    const WithDiscrete faulty{{.intercept = [&](std::string_view call) {
      return call == "launch" && ++launches == failing_launch ? DC_FAILED : DC_OK;
    }}};
    inclusive_scan(queue, ones, ones);
    EXPECT_EQ(ones.get(99999), 100000);
    EXPECT_EQ(launches, 3);  // No group waits for another, which the fallback could not promise to bear.
  }
}

TEST(Algorithms, ReturnBeforeTheDeviceHasRunAnything) {
  const Runtime runtime{options()};
  const Queue queue = runtime.device("discrete").queue();
  auto values = queue.buffer<float>(small_values<float>(20000, -9, 9));
  auto kept = queue.buffer<float>(20000);
  auto count = queue.buffer<Index>(1);
  int waits = 0;
  {
    const WithDiscrete stalled{{.is_stalled = true, .on_wait = [&] { ++waits; }}};
    copy_if(queue, values, kept, count, [](auto x) { return x > 0; });
    sort(queue, Counted{kept, count});
    EXPECT_FALSE(inclusive_scan(queue, Counted{kept, count}, values).ready());
    EXPECT_EQ(waits, 0);
  }
  EXPECT_THAT(values.slice(0, 3).to_vector(), ElementsAre(1, 2, 3));
}

}  // namespace
}  // namespace dc::test
