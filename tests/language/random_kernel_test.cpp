/// DOTCOMPUTE_TEST_KERNELS and DOTCOMPUTE_TEST_SEED set how many kernels are tried, and the first one's seed.
#include "random_kernel.hpp"

#include <map>
#include <random>

#include "host_grid.hpp"
#include "host_library.hpp"
#include "support/device_test.hpp"

namespace dc::test {
namespace {

constexpr std::uint32_t kBatch = 40;

using HostKernel = void(Context, Span<const std::uint8_t>, Span<const std::uint32_t>, Span<std::uint32_t>, int,
                        std::uint32_t);

std::uint32_t setting(const char* name, std::uint32_t otherwise) {
  const char* text = std::getenv(name);
  return text != nullptr ? std::stoul(text) : otherwise;
}

struct Batch {
  std::string source;
  HostLibrary host;
};

/// Shared by all devices.
const Batch& batch_from(std::uint32_t first) {
  static std::map<std::uint32_t, Batch> batches;
  if (!batches.contains(first)) {
    std::string source = random_kernel_prelude();
    std::string exports;
    for (std::uint32_t seed = first; seed < first + kBatch; ++seed) {
      source += random_kernel(seed);
      const std::string name = "k" + std::to_string(seed);
      exports += "extern \"C\" auto* find_" + name + "() { return &" + name + "; }\n";
    }
    batches.emplace(first, Batch{source, HostLibrary{source + exports}});
  }
  return batches.at(first);
}

class RandomKernels : public DeviceTest {
 protected:
  void compare(const Kernel& kernel, HostKernel* host, std::uint32_t seed) {
    std::mt19937 random{seed};
    std::vector<std::uint8_t> bytes(kInputSize);
    std::vector<std::uint32_t> words(kInputSize);
    std::ranges::generate(bytes, std::ref(random));
    std::ranges::generate(words, std::ref(random));
    for (const Index rows : {1, 1, 2, 3}) {
      const Index3 grid{kMaxItems / rows - static_cast<Index>(random() % 40), rows, 1};
      const Index3 group{std::array{64, 32, 48, 7}[random() % 4], 1, 1};
      const int n = 1 + static_cast<int>(random() % 200);
      const std::uint32_t value = random();
      std::vector<std::uint32_t> expected(kMaxItems * kOutputsPerItem, 1);
      std::vector<std::uint32_t> actual = expected;
      run_on_host(grid, group, [&](Context ctx) {
        host(ctx, {bytes.data(), kInputSize}, {words.data(), kInputSize}, {expected.data(), std::ssize(expected)}, n,
             value);
      });
      queue().launch(kernel, Grid{grid.x, grid.y}.group(group.x, 1), bytes, words, actual, n, value);
      const auto at = std::ranges::mismatch(actual, expected).in1 - actual.begin();
      ASSERT_EQ(at, std::ssize(actual)) << "out[" << at << "] is " << actual[at] << ", not " << expected[at]
                                        << ", for a " << grid.x << " x " << grid.y << " grid in groups of " << group.x
                                        << ", n = " << n << ", seed = " << value << ":\n"
                                        << random_kernel(seed);
    }
  }
};
DC_TEST_ON_EVERY_DEVICE(RandomKernels);

TEST_P(RandomKernels, GiveWhatTheHostsCompilerGives) {
  const std::uint32_t start = setting("DOTCOMPUTE_TEST_SEED", 0);
  for (std::uint32_t first = start; first < start + setting("DOTCOMPUTE_TEST_KERNELS", 2 * kBatch); first += kBatch) {
    const Batch& batch = batch_from(first);
    const Module module = runtime().compile(batch.source);
    for (std::uint32_t seed = first; seed < first + kBatch; ++seed) {
      const std::string name = "k" + std::to_string(seed);
      SCOPED_TRACE(name);
      EXPECT_NO_THROW(compare(module.kernel(name), batch.host.function<HostKernel*()>("find_" + name)(), seed));
    }
  }
}

}  // namespace
}  // namespace dc::test
