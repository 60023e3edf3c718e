#include <thread>
#include <utility>

#include "fixture.hpp"

namespace dc::test {
namespace {

cuda::Stream stream_of(void* handle) { return static_cast<cuda::Stream>(handle); }

class Streams : public CudaTest {};
DC_TEST_ON_CUDA(Streams);

TEST_P(Streams, EachQueueIsANonBlockingStreamOfThePrimaryContext) {
  const Queue other = device().queue();
  ASSERT_NE(queue().native_handle(), nullptr);
  EXPECT_NE(queue().native_handle(), other.native_handle());
  cuda::Context owner = nullptr;
  unsigned flags = 0;
  call_by_name("cuStreamGetCtx", queue().native_handle(), &owner);
  call_by_name("cuStreamGetFlags", queue().native_handle(), &flags);
  EXPECT_EQ(owner, context);
  EXPECT_EQ(flags, cuda::kStreamNonBlocking);
}

TEST_P(Streams, NativeWorkIsOrderedWithTheLaunchesOfAnyQueue) {
  constexpr int kCount = 1 << 22;
  auto from = runtime().buffer(counting(kCount));
  auto to = runtime().buffer<int>(kCount);
  const Queue other = device().queue();
  void* const queue_handle = queue().native_handle();
  for (int i = 0; i < 20; ++i) other.launch(kernels::increase, Grid{kCount}, from, 1);
  queue().native(
      [&](void* handle, const int* source, int* destination) {
        EXPECT_EQ(handle, queue_handle);
        check(driver.cuMemcpyDtoDAsync_v2(address_of(destination), address_of(source), kCount * sizeof(int),
                                          stream_of(handle)),
              "cuMemcpyDtoDAsync");
      },
      std::as_const(from), to);
  other.launch(kernels::increase, Grid{kCount}, from, 1000);
  other.launch(kernels::increase, Grid{kCount}, to, 100);
  EXPECT_TRUE(to.to_vector() == counting(kCount, 120));
}

TEST_P(Streams, NativeWorkGetsTheAddressOfASliceAndTheContext) {
  auto values = runtime().buffer<int>(4);
  std::thread{[&] {
    queue().native(
        [&](void* handle, int* middle) {
          cuda::Context current = nullptr;
          driver.cuCtxGetCurrent(&current);
          EXPECT_EQ(current, context);
          EXPECT_EQ(driver.cuMemsetD32Async(address_of(middle), 7, 2, stream_of(handle)), cuda::kSuccess);
        },
        values.slice(1, 2));
    cuda::Context left = context;
    driver.cuCtxGetCurrent(&left);
    EXPECT_EQ(left, nullptr);
  }}.join();
  EXPECT_THAT(values.to_vector(), ElementsAre(0, 7, 7, 0));
}

TEST_P(Streams, HaveThePriorityOfTheirQueueAlsoWhenReused) {
  int lowest = 0;
  int highest = 0;
  check(driver.cuCtxGetStreamPriorityRange(&lowest, &highest), "cuCtxGetStreamPriorityRange");
  if (lowest - highest < 2) GTEST_SKIP() << "this GPU has fewer than three priorities";
  const auto level = [&](Priority priority) {
    const Queue own = device().queue({.priority = priority});
    int value = 0;
    call_by_name("cuStreamGetPriority", own.native_handle(), &value);
    return value;
  };
  for (int round = 0; round < 2; ++round) {
    EXPECT_EQ(level(Priority::High), highest);
    EXPECT_EQ(level(Priority::Low), lowest);
    EXPECT_THAT(level(Priority::Normal), AllOf(::testing::Gt(highest), ::testing::Lt(lowest)));
  }
}

}  // namespace
}  // namespace dc::test
