#include "fixture.hpp"

namespace dc::test {
namespace {

constexpr int kCount = 16 << 10;
constexpr std::size_t kBytes = kCount * sizeof(int);

unsigned attribute(const void* pointer, int which) {
  unsigned value = 0;
  void* place = &value;
  check(driver.cuPointerGetAttributes(1, &which, &place, address_of(pointer)), "cuPointerGetAttributes");
  return value;
}

/// Device memory of the application's.
class Allocation {
 public:
  explicit Allocation(std::size_t bytes) { check(driver.cuMemAlloc_v2(&address_, bytes), "cuMemAlloc"); }
  Allocation(const Allocation&) = delete;
  Allocation& operator=(const Allocation&) = delete;
  ~Allocation() { EXPECT_EQ(driver.cuMemFree_v2(address_), cuda::kSuccess) << "the library has freed it"; }

  int* get() const { return reinterpret_cast<int*>(address_); }
  std::vector<int> read(std::size_t count) const {
    std::vector<int> values(count);
    call_by_name("cuMemcpyDtoH_v2", values.data(), address_, count * sizeof(int));
    return values;
  }

 private:
  Address address_ = 0;
};

class CudaMemory : public CudaTest {};
DC_TEST_ON_CUDA(CudaMemory);

TEST_P(CudaMemory, AWrappedPointerIsUsedInPlaceAfterWorkOnTheNativeHandle) {
  const Allocation own{kBytes};
  check(driver.cuMemsetD32Async(address_of(own.get()), 5, kCount, static_cast<cuda::Stream>(queue().native_handle())),
        "cuMemsetD32Async");
  {
    auto middle = queue().wrap(own.get() + 1, 3);
    device().queue().launch(kernels::increase, Grid{3}, middle, 10);
    EXPECT_THAT(middle.to_vector(), ElementsAre(15, 15, 15));
    queue().native([&](void*, int* pointer) { EXPECT_EQ(pointer, own.get() + 1); }, middle);
  }
  EXPECT_THAT(own.read(5), ElementsAre(5, 15, 15, 15, 5));
}

TEST_P(CudaMemory, WhatTheCpuWritesToAWrappedPointerIsThereWhenTheBufferGoes) {
  const Allocation own{kBytes};
  {
    auto values = queue().wrap(own.get(), 3);
    fill(queue(), values, 4);
    runtime().device("cpu").queue().launch(kernels::increase, Grid{3}, values, 2);
  }
  EXPECT_THAT(own.read(3), Each(6));
}

TEST_P(CudaMemory, WrappingRefusesHostMemoryAndARangeBeyondItsAllocation) {
  std::vector<int> host(kCount);
  EXPECT_THAT([&] { queue().wrap(host.data(), kCount); }, ThrowsMessage<Error>(HasSubstr("not to device or managed")));
  const Allocation own{kBytes};
  EXPECT_THAT([&] { queue().wrap(own.get(), 1 << 28); }, ThrowsMessage<Error>(HasSubstr("its allocation ends")));
  EXPECT_EQ(queue().wrap(own.get(), kCount).size(), kCount);
}

TEST_P(CudaMemory, AUnifiedBufferIsManagedMemoryThatPrefetchesMove) {
  int is_supported = 0;
  check(driver.cuDeviceGetAttribute(&is_supported, cuda::kConcurrentManagedAccess, gpu), "cuDeviceGetAttribute");
  if (is_supported == 0) {
    EXPECT_THROW(queue().buffer<int>(kCount, Memory::Unified), ArgumentError);
    return;
  }
  auto values = queue().buffer<int>(kCount, Memory::Unified);
  const int* host = values.read().data();
  EXPECT_NE(attribute(host, cuda::kPointerIsManaged), 0U);
  queue().native([&](void*, int* pointer) { EXPECT_EQ(pointer, host); }, values);

  const auto last_destination = [&] {
    constexpr int kLastPrefetchLocation = 4;
    int location = -2;
    call_by_name("cuMemRangeGetAttribute", &location, sizeof location, kLastPrefetchLocation, address_of(host), kBytes);
    return location;
  };
  values.write()[1] = 40;
  queue().prefetch(values).wait();
  EXPECT_EQ(last_destination(), gpu);
  queue().launch(kernels::increase, Grid{kCount}, values, 2);
  queue().prefetch_to_host(values).wait();
  EXPECT_EQ(last_destination(), cuda::kDeviceCpu);
  EXPECT_THAT(values.slice(0, 3).to_vector(), ElementsAre(2, 42, 2));
}

TEST_P(CudaMemory, APinnedBufferIsRegisteredWithTheDriverAndAPlainOneIsNot) {
  auto pinned = queue().buffer<int>(kCount, Memory::Pinned);
  EXPECT_EQ(attribute(pinned.read().data(), cuda::kPointerMemoryType), cuda::kMemoryTypeHost);
  EXPECT_EQ(attribute(runtime().buffer<int>(kCount).read().data(), cuda::kPointerMemoryType), 0U);

  pinned.write()[1] = 40;
  queue().launch(kernels::increase, Grid{kCount}, pinned, 2);
  EXPECT_THAT(pinned.slice(0, 3).to_vector(), ElementsAre(2, 42, 2));
}

TEST_P(CudaMemory, LargeTransfersArriveWholeFromPageableMemoryAndTheApplicationsPinned) {
  constexpr std::size_t kMany = (9 << 20) + 3;
  const std::vector<int> pageable = counting(kMany);
  void* memory = nullptr;
  check(driver.cuMemHostAlloc(&memory, kMany * sizeof(int), 0), "cuMemHostAlloc");
  const std::shared_ptr<void> owner{memory, driver.cuMemFreeHost};
  const std::span pinned{static_cast<int*>(memory), kMany};

  auto first = queue().buffer<int>(kMany, uninitialized);
  auto second = queue().buffer<int>(kMany, uninitialized);
  std::vector<int> back(kMany);
  upload(queue(), pageable, first);
  download(queue(), first, pinned);
  upload(queue(), pinned, second);
  download(queue(), second, back).wait();
  EXPECT_TRUE(back == pageable);
}

}  // namespace
}  // namespace dc::test
