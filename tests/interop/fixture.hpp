/// Tests of the CUDA back end beside an application that calls the driver itself.
#pragma once

#include <cstddef>
#include <numeric>
#include <vector>

#include "cuda/driver.hpp"
#include "kernels.dc.hpp"
#include "support/device_test.hpp"

namespace dc::test {

using cuda::Address;
using cuda::call_by_name;
using cuda::check;
using cuda::driver;
using ::testing::AllOf;
using ::testing::Each;
using ::testing::ElementsAre;
using ::testing::HasSubstr;
using ::testing::ThrowsMessage;

inline Address address_of(const void* pointer) { return reinterpret_cast<Address>(pointer); }

inline std::vector<int> counting(std::size_t count, int first = 0) {
  std::vector<int> values(count);
  std::iota(values.begin(), values.end(), first);
  return values;
}

/// The first GPU's primary context is current, as it is for an application of the CUDA runtime.
class CudaTest : public DeviceTest {
 protected:
  void SetUp() override {
    DeviceTest::SetUp();
    if (IsSkipped() || HasFatalFailure()) return;
    cuda::start_driver();
    check(driver.cuDeviceGet(&gpu, 0), "cuDeviceGet");
    check(driver.cuDevicePrimaryCtxRetain(&context, gpu), "cuDevicePrimaryCtxRetain");
    check(driver.cuCtxPushCurrent_v2(context), "cuCtxPushCurrent");
  }

  void TearDown() override {
    DeviceTest::TearDown();
    if (context == nullptr) return;
    driver.cuCtxPopCurrent_v2(&context);
    driver.cuDevicePrimaryCtxRelease_v2(gpu);
  }

  int gpu = 0;
  cuda::Context context = nullptr;
};

}  // namespace dc::test

#define DC_TEST_ON_CUDA(Suite)                                                                        \
  INSTANTIATE_TEST_SUITE_P(, Suite, ::testing::Values(::dc::test::Configuration{"cuda", "cuda", ""}), \
                           ::testing::PrintToStringParamName())
