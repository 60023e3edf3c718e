#include "support/device_test.hpp"

#include <algorithm>
#include <cstdlib>
#include <map>

#include "support/process.hpp"

namespace dc::test {
namespace {

/// Every run of a test program starts with an empty kernel cache of its own, which its children share. That holds for
/// runtimes that ignore the DOTCOMPUTE_* variables too.
const struct OwnCache {
  OwnCache() {
    setenv("XDG_CACHE_HOME", folder.path().c_str(), 1);
    unsetenv("DOTCOMPUTE_CACHE_DIR");
    setenv("POCL_WORK_GROUP_SPECIALIZATION", "0", 0);  // Or PoCL builds a kernel again for each size of group.
  }
  TemporaryFolder folder;
} own_cache;

#ifdef __APPLE__
constexpr bool kHasMetalDouble = false;
#else
constexpr bool kHasMetalDouble = true;
#endif

/// Whether the running test is one on it.
bool uses_metal_double = false;

bool is_required(const std::string& backend) {
  const char* list = std::getenv("DOTCOMPUTE_REQUIRE_DEVICE");
  return list != nullptr && ("," + std::string{list} + ",").find("," + backend + ",") != std::string::npos;
}

/// Empty unless DOTCOMPUTE_TEST_PLUGIN is set.
std::filesystem::path further_plugin() {
  const char* path = std::getenv("DOTCOMPUTE_TEST_PLUGIN");
  return path != nullptr && *path != '\0' ? std::filesystem::absolute(path) : std::filesystem::path{};
}

Runtime shared_runtime(const std::string& target) {
  static std::map<std::pair<std::string, bool>, Runtime> runtimes;
  Options restricted = options();
  if (!target.empty()) restricted.targets = {target};
  return runtimes.try_emplace({target, uses_metal_double}, restricted).first->second;
}

/// Why the configuration's target is not worth a run on `device`, or empty.
std::string target_problem(const std::string& target, const Device& device) {
  const std::vector<std::string>& targets = device.info().targets;
  if (target.empty() || target == "scalar") return {};
  if (target == targets.front()) return target + " is this CPU's best, which the configuration 'cpu' covers";
  return std::ranges::find(targets, target) == targets.end() ? "this CPU cannot run " + target : "";
}

}  // namespace

std::vector<Configuration> configurations() {
  std::vector<Configuration> all = {
      {"cpu", "cpu", ""},
#ifdef __x86_64__
      {"cpu_avx2", "cpu", "avx2"},
      {"cpu_sse2", "cpu", "sse2"},
#endif
      {"cpu_scalar", "cpu", "scalar"},
      {"discrete", "discrete", ""},
      {"cuda", "cuda", ""},
      {"opencl", "opencl", ""},
      {"metal", "metal", ""},
      {"metal_discrete", "metal", "", "discrete"},
  };
  if (const std::string stem = further_plugin().stem(); !stem.empty()) {
    all.push_back({"plugin", stem.substr(stem.find('-') + 1), ""});
  }
  return all;
}

std::vector<Configuration> one_of_each_backend() {
  std::vector<Configuration> some = configurations();
  std::erase_if(some, [](const Configuration& each) { return !each.target.empty() || !each.which.empty(); });
  return some;
}

std::filesystem::path installation() {
  return std::filesystem::read_symlink("/proc/self/exe").parent_path().parent_path();
}

Options options() {
  Options options;
  options.plugin_paths = {installation() / "lib/dotcompute/test-plugins"};
  if (uses_metal_double) options.plugin_paths.push_back(installation() / "lib/dotcompute/test-plugins/metal");
  if (!further_plugin().empty()) options.plugin_paths.push_back(further_plugin().parent_path());
  options.use_environment = false;
  options.check = std::getenv("DOTCOMPUTE_TEST_CHECKED") != nullptr;
  // In the background, when a kernel gets hot would depend on the machine's load.
  options.tiers.mode = Tiering::Off;
  if (const char* candidates = std::getenv("DOTCOMPUTE_TEST_TIERS")) {
    options.tiers.mode = Tiering::Immediate;
    options.tiers.max_candidates = std::stoul(candidates);
  }
  return options;
}

void DeviceTest::SetUp() {
  const Configuration& configuration = GetParam();
  uses_metal_double = kHasMetalDouble && configuration.backend == "metal";
  std::string problem;
  try {
    problem = target_problem(configuration.target, shared_runtime("").device(configuration.device()));
  } catch (const DeviceNotFoundError& error) {
    // The back ends that need no hardware are always required.
    const bool needs_hardware = configuration.name == "cuda" || (configuration.backend == "metal" && !kHasMetalDouble);
    if (!needs_hardware || is_required(configuration.backend)) FAIL() << error.what();
    problem = error.what();
  }
  if (!problem.empty()) GTEST_SKIP() << problem;
  runtime_ = shared_runtime(configuration.target);
  queue_ = runtime_->device(configuration.device()).queue();
}

void DeviceTest::restart(const Options& own) {
  runtime_ = Runtime{own};
  queue_ = runtime_->device(GetParam().device()).queue();
}

void DeviceTest::TearDown() {
  uses_metal_double = false;
  if (queue_) queue_->wait();
}

}  // namespace dc::test
