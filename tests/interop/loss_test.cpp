#include <cstdlib>
#include <filesystem>

#include "fixture.hpp"
#include "support/process.hpp"

namespace dc::test {
namespace {

/// Runs the current test alone in a new process, and fails if that does. False if this is that process.
bool runs_in_child() {
  if (std::getenv("DOTCOMPUTE_TEST_IS_CHILD") != nullptr) return false;
  const auto& test = *::testing::UnitTest::GetInstance()->current_test_info();
  EXPECT_TRUE(succeeds({"env", "DOTCOMPUTE_TEST_IS_CHILD=1", "DOTCOMPUTE_REQUIRE_DEVICE=cuda",
                        std::filesystem::read_symlink("/proc/self/exe"), "--gtest_brief=1",
                        std::string{"--gtest_filter="} + test.test_suite_name() + "." + test.name()}));
  return true;
}

/// An illegal address ends CUDA for the whole process.
class Loss : public DeviceTest {
 protected:
  void TearDown() override {}
};
DC_TEST_ON_CUDA(Loss);

TEST_P(Loss, AnIllegalAddressNamesItsKernelAndLosesOnlyWhatTheGpuAloneHeld) {
  if (runs_in_child()) return;
  Options unchecked = options();
  unchecked.check = false;
  restart(unchecked);
  auto only_there = runtime().buffer(counting(3)).named("only_there");
  auto also_here = runtime().buffer(counting(3));
  auto target = runtime().buffer<int>(1);
  queue().launch(kernels::increase, Grid{3}, only_there, 1);
  queue().launch(kernels::increase, Grid{3}, also_here, 1);
  ASSERT_EQ(also_here.read()[0], 1);
  queue().wait();

  const Event fatal = queue().launch(kernels::write_at, Grid{1}, target, -(1L << 42));
  EXPECT_THAT([&] { fatal.wait(); },
              ThrowsMessage<DeviceLostError>(AllOf(HasSubstr("'write_at'"), HasSubstr("CUDA_ERROR_"))));
  EXPECT_TRUE(fatal.ready());
  EXPECT_EQ(device().health().state, Health::Lost);
  EXPECT_THAT(device().health().last_error, HasSubstr("CUDA_ERROR_"));
  EXPECT_THROW(queue().launch(kernels::increase, Grid{3}, also_here, 1), DeviceLostError);
  EXPECT_THAT([&] { only_there.to_vector(); }, ThrowsMessage<DataLostError>(HasSubstr("'only_there'")));

  const Queue cpu = runtime().device("cpu").queue();
  cpu.launch(kernels::increase, Grid{3}, also_here, 10);
  EXPECT_THAT(also_here.to_vector(), ElementsAre(11, 12, 13));
  fill(cpu, only_there, 7);
  EXPECT_THAT(only_there.to_vector(), Each(7));
}

}  // namespace
}  // namespace dc::test
