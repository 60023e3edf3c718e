/// DOTCOMPUTE_TEST_KERNELS and DOTCOMPUTE_TEST_SEED set how many kernels are tried, and the first one's seed.
#include <map>
#include <random>

#include "host_library.hpp"
#include "random/kernel.hpp"
#include "random/run_reference.hpp"
#include "support/device_test.hpp"

namespace dc::test {
namespace {

/// Kernels that are compiled together.
constexpr std::uint32_t kBatch = 20;

std::uint32_t setting(const char* name, std::uint32_t otherwise) {
  const char* text = std::getenv(name);
  return text != nullptr ? std::stoul(text) : otherwise;
}

int optimization_for(std::uint32_t seed) { return std::array{3, 1, 3, 0, 3, 3, 3, 3}[seed / kBatch % 8]; }

/// Less where a configuration differs little from "cpu".
std::uint32_t usual_count(const std::string& configuration) {
  if (configuration == "discrete" || configuration == "metal_discrete") return kBatch;
  if (configuration == "metal" || configuration == "opencl") return 2 * kBatch;
  if (configuration == "cpu_scalar") return 4 * kBatch;
  return configuration == "cpu_avx2" || configuration == "cpu_sse2" ? 2 * kBatch : 10 * kBatch;
}

std::string to_string(Index3 size) {
  return std::to_string(size.x) + " x " + std::to_string(size.y) + " x " + std::to_string(size.z);
}

struct Batch {
  std::vector<RandomKernel> kernels;
  HostLibrary host;
};

/// Shared by all devices.
const Batch& batch_of(std::uint32_t first, std::uint32_t end, bool is_modest) {
  static std::map<std::pair<std::uint32_t, bool>, Batch> batches;
  if (!batches.contains({first, is_modest})) {
    std::vector<RandomKernel> kernels;
    std::string source = reference_prelude();
    for (std::uint32_t seed = first; seed < end; ++seed) {
      source += kernels.emplace_back(random_kernel(seed, is_modest)).reference_source();
    }
    batches.emplace(std::pair{first, is_modest}, Batch{std::move(kernels), HostLibrary{source}});
  }
  return batches.at({first, is_modest});
}

class RandomKernels : public DeviceTest {
 protected:
  /// Nothing if the compiler fails, and then `error` says why.
  std::optional<Module> build(std::span<const RandomKernel> kernels, int optimization, std::string& error) try {
    std::string source = device_prelude();
    for (const RandomKernel& kernel : kernels) source += kernel.device_source();
    CompileOptions options;
    options.optimization = optimization;
    Module module = runtime().compile(source, options);
    module.kernels().front().build(device());
    return module;
  } catch (const Error& failure) {
    error = failure.what();
    return std::nullopt;
  }

  /// A GPU may have too few registers for a large group, unless the kernel is built for it.
  Kernel fitted(const RandomKernel& kernel, const Module& module, Index3 group) {
    Kernel usual = module.kernel(kernel.name);
    if (usual.build(device()).max_group_size >= group.x * group.y * group.z) return usual;
    std::string source = kernel.device_source();
    source.insert(source.find("DC_KERNEL") + 9, " DC_GROUP_SIZE(" + std::to_string(group.x) + ", " +
                                                    std::to_string(group.y) + ", " + std::to_string(group.z) + ")");
    return runtime().compile(device_prelude() + source).kernel(kernel.name);
  }

  /// Returns the first difference, or nothing.
  std::string compare(const RandomKernel& kernel, const Module& module, const HostLibrary& host, std::uint32_t seed) {
    std::mt19937 random{seed};
    std::vector<std::uint8_t> bytes(kInputSize);
    std::vector<std::uint32_t> words(kInputSize);
    std::ranges::generate(bytes, std::ref(random));
    std::ranges::generate(words, std::ref(random));
    for (const auto& [grid, group] : kernel.launches) {
      const int n = 1 + static_cast<int>(random() % 200);
      const std::uint32_t value = random();
      std::vector<std::uint32_t> expected(output_size(grid.x * grid.y * grid.z), kUnwritten);
      std::vector<std::uint32_t> actual = expected;
      std::vector<std::uint32_t> common(group.x * group.y * group.z);
      run_reference(host.function<reference::Entry>("run_" + kernel.name), grid, group,
                    {{bytes.data(), kInputSize},
                     {words.data(), kInputSize},
                     {expected.data(), std::ssize(expected)},
                     n,
                     value,
                     {common.data(), std::ssize(common)}});

      const Grid items = Grid{grid.x, grid.y, grid.z}.group(group.x, group.y, group.z);
      const Kernel built = fitted(kernel, module, group);
      if (kernel.takes_shared) {
        queue().launch(built, items, bytes, words, actual, n, value, shared<std::uint32_t>(common.size()));
      } else {
        queue().launch(built, items, bytes, words, actual, n, value);
      }
      const auto [found, wanted] = std::ranges::mismatch(actual, expected);
      if (found == actual.end()) continue;
      return "out[" + std::to_string(found - actual.begin()) + "] is " + std::to_string(*found) + ", not " +
             std::to_string(*wanted) + ", for a grid of " + to_string(grid) + " in groups of " + to_string(group) +
             ", n = " + std::to_string(n) + ", seed = " + std::to_string(value);
    }
    return {};
  }

  void try_batch(std::uint32_t first, std::uint32_t end) {
    const Capabilities can = capabilities();
    const Batch& batch = batch_of(first, end, !can.doubles || !can.atomics_64 || !can.memory_order);
    const int optimization = optimization_for(first);
    std::string batch_error;
    const std::optional<Module> all = build(batch.kernels, optimization, batch_error);
    for (std::uint32_t seed = first; seed < end; ++seed) {
      const RandomKernel& kernel = batch.kernels[seed - first];
      if (kernel.skips_barriers && runtime().options().check) continue;
      std::string error;
      const std::optional<Module> module = all ? all : build({&kernel, 1}, optimization, error);
      if (module) error = compare(kernel, *module, batch.host, seed);
      // A kernel that quietly ran one item at a time would leave the vectoriser untested.
      if (error.empty() && optimization > 0) {
        const std::string remark = module->kernel(kernel.name).build(device()).remark;
        if (remark.find("spin lock") == std::string::npos) error = remark;  // Some loops do end on an atomic's result.
      }
      EXPECT_TRUE(error.empty()) << kernel.name << " at level " << optimization << ": " << error << "\n"
                                 << kernel.device_source();
    }
    EXPECT_EQ(batch_error, "");
  }
};
DC_TEST_ON_EVERY_DEVICE(RandomKernels);

TEST_P(RandomKernels, GiveWhatTheHostsCompilerGives) {
  const std::uint32_t start = setting("DOTCOMPUTE_TEST_SEED", 0);
  const std::uint32_t stop = start + setting("DOTCOMPUTE_TEST_KERNELS", usual_count(GetParam().name));
  for (std::uint32_t first = start, end = 0; first < stop; first = end) {
    end = std::min(stop, (first / kBatch + 1) * kBatch);
    try_batch(first, end);
  }
}

}  // namespace
}  // namespace dc::test
