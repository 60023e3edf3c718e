#pragma once

#include <mutex>

#include "support/device_test.hpp"

namespace dc::test {

/// Its runtime builds variants at once, unless the test says otherwise. `generic()` never has any.
class TierTest : public DeviceTest {
 protected:
  void SetUp() override {
    DeviceTest::SetUp();
    if (IsSkipped() || HasFailure()) return;
    Options own = options();
    own.tiers.mode = Tiering::Off;
    own.targets = runtime().options().targets;
    generic_ = Runtime{own};
    use({.mode = Tiering::Immediate});
  }

  /// A candidate that cannot be built would quietly go untested.
  void TearDown() override {
    DeviceTest::TearDown();
    const std::lock_guard lock{warnings_->mutex};
    EXPECT_THAT(warnings_->lines, ::testing::IsEmpty());
  }

  Options with(const TierOptions& tiers) {
    Options own = generic_->options();
    own.tiers = tiers;
    own.cache.disk_entries = 0;
    own.log_level = LogLevel::Info;
    own.log_sink = [warnings = warnings_](const LogRecord& record) {
      const std::string line{record.message};
      const std::lock_guard lock{warnings->mutex};
      if (line.find("left out") != line.npos || line.find("stays generic") != line.npos)
        warnings->lines.push_back(line);
    };
    return own;
  }
  void use(const TierOptions& tiers) { restart(with(tiers)); }
  Runtime& generic() { return *generic_; }
  Queue generic_queue() { return generic_->device(GetParam().device()).queue(); }

  Kernel compile(const std::string& source) {
    return runtime().compile("#include <dotcompute/kernel.hpp>\n" + source).kernels().front();
  }

  /// Of the latest variant. A kernel without any is not.
  bool is_settled(const Kernel& kernel) {
    const std::vector<KernelVariant> variants = kernel.variants(device());
    return !variants.empty() && variants.back().state == KernelVariant::State::Settled;
  }

  /// Calls `launch` until every candidate has had its turns, and once more.
  template <class Launch>
  void until_settled(const Kernel& kernel, Launch launch) {
    const auto deadline = std::chrono::steady_clock::now() + std::chrono::minutes{3};
    do {
      launch();
      queue().wait();
      if (HasFailure()) return;
      ASSERT_LT(std::chrono::steady_clock::now(), deadline);
    } while (!is_settled(kernel));
    launch();
  }

  struct Warnings {
    std::mutex mutex;
    std::vector<std::string> lines;
  };
  std::shared_ptr<Warnings> warnings_ = std::make_shared<Warnings>();

 private:
  std::optional<Runtime> generic_;
};

}  // namespace dc::test
