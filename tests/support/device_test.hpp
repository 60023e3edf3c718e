/// The fixture of the conformance suite:
///
///   class Copy : public dc::test::DeviceTest {};
///   DC_TEST_ON_EVERY_DEVICE(Copy);
///   TEST_P(Copy, MovesEveryElement) { ... runtime(), device(), queue() ... }
#pragma once

#include <dotcompute/dotcompute.hpp>

#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include <filesystem>
#include <optional>
#include <ostream>
#include <string>
#include <vector>

namespace dc::test {

/// One way to run the suite.
struct Configuration {
  std::string name;     ///< In test names: "cpu", "cpu_avx2", "cpu_scalar", "discrete", "cuda".
  std::string backend;  ///< "cpu", "discrete", "cuda"
  std::string target;   ///< For `Options::targets`; empty for the device's best.
  std::string which{};  ///< Of the back end's devices, as in "metal:discrete"; empty for its best.

  /// For `Runtime::device`.
  std::string device() const { return which.empty() ? backend : backend + ":" + which; }

  friend std::ostream& operator<<(std::ostream& out, const Configuration& self) { return out << self.name; }
};

/// The CPU at its best, at each lower instruction set and scalar; the "discrete" test plugin; CUDA; OpenCL; and Metal
/// on two GPUs, which away from a Mac are those of tests/metal/double. If DOTCOMPUTE_TEST_PLUGIN is the path of a
/// dotcompute-<name>.so, also that back end, as "plugin".
std::vector<Configuration> configurations();

/// One of each back end, for suites that spend their time compiling.
std::vector<Configuration> one_of_each_backend();

/// The folder that holds bin/ and lib/, found from the running program.
std::filesystem::path installation();

/// Options under which the "discrete" plugin is found too, and which the environment does not change. Only
/// DOTCOMPUTE_TEST_CHECKED, if it is set, turns on checked mode, so that any finding fails its test; and tiers are off
/// unless DOTCOMPUTE_TEST_TIERS gives a number of candidates, which are then built at once. Metal's double is
/// found only during a test of a Metal configuration, since it would be every other test's best device.
Options options();

/// Skips, with the reason, if the device is absent. DOTCOMPUTE_REQUIRE_DEVICE, a list of back ends separated by
/// commas, makes that a failure.
class DeviceTest : public ::testing::TestWithParam<Configuration> {
 protected:
  void SetUp() override;
  /// Fails the test if it left an error in its queue.
  void TearDown() override;

  /// Shared by the tests of one configuration, so that they share a compiler.
  Runtime& runtime() { return *runtime_; }
  Device device() { return queue_->device(); }
  Capabilities capabilities() { return device().info().capabilities; }
  /// New for each test.
  Queue& queue() { return *queue_; }
  /// Gives this test a runtime of its own, and a queue on the same back end.
  void restart(const Options& own);

 private:
  std::optional<Runtime> runtime_;
  std::optional<Queue> queue_;
};

}  // namespace dc::test

/// Skips the rest of the test on a device without that member of `Capabilities`.
#define DC_NEEDS(capability) \
  if (!capabilities().capability) GTEST_SKIP() << "the device lacks the capability '" #capability "'"

#define DC_TEST_ON_EVERY_DEVICE(Suite)                                                 \
  INSTANTIATE_TEST_SUITE_P(, Suite, ::testing::ValuesIn(::dc::test::configurations()), \
                           ::testing::PrintToStringParamName())
#define DC_TEST_ON_EVERY_BACKEND(Suite)                                                     \
  INSTANTIATE_TEST_SUITE_P(, Suite, ::testing::ValuesIn(::dc::test::one_of_each_backend()), \
                           ::testing::PrintToStringParamName())
