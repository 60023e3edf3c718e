#include "cuda/memory.hpp"

#include <iterator>
#include <memory>
#include <string>

#include "common/status.hpp"
#include "cuda/device.hpp"

namespace dc::cuda {
namespace {

using backend::Failure;
using Kind = dc_allocation::Kind;

/// Made before the driver is called, so that nothing can fail afterwards.
std::unique_ptr<dc_allocation> new_allocation(Kind kind, const void* start = nullptr) {
  return std::make_unique<dc_allocation>(dc_allocation{kind, reinterpret_cast<Address>(start)});
}

/// The driver calls a size beyond its address space an invalid value.
Result of_size(Result result, std::uint64_t bytes) {
  return status_of(result) == DC_FAILED && bytes >> 46 != 0 ? kOutOfMemory : result;
}

/// What the driver knows of an address. The type is zero if that is nothing.
struct Pointee {
  Result read(const void* pointer) {
    int names[] = {kPointerMemoryType, kPointerIsManaged, kPointerDeviceOrdinal, kPointerRangeStart, kPointerRangeSize};
    void* values[] = {&type, &is_managed, &ordinal, &start, &size};
    return driver.cuPointerGetAttributes(std::size(names), names, values, reinterpret_cast<Address>(pointer));
  }

  unsigned type = 0;
  unsigned is_managed = 0;
  int ordinal = 0;
  Address start = 0;
  std::size_t size = 0;
};

}  // namespace

dc_allocation* allocate(const Device& device, std::uint64_t bytes) {
  auto made = new_allocation(Kind::Owned);
  const InContext current{device};
  check(of_size(driver.cuMemAlloc_v2(&made->start, bytes), bytes), "cuMemAlloc");
  return made.release();
}

dc_allocation* allocate_unified(const Device& device, std::uint64_t bytes) {
  if (!device.has_unified_memory()) {
    throw Failure{"this GPU cannot share managed memory with the host while kernels run", DC_UNSUPPORTED};
  }
  auto made = new_allocation(Kind::Owned);
  const InContext current{device};
  check(of_size(driver.cuMemAllocManaged(&made->start, bytes, kAttachGlobal), bytes), "cuMemAllocManaged");
  return made.release();
}

dc_allocation* allocate_mapped(const Device& device, std::uint64_t bytes) {
  auto made = new_allocation(Kind::Mapped);
  const InContext current{device};
  check(driver.cuMemHostAlloc(&made->host, bytes, kHostDeviceMap), "cuMemHostAlloc");
  const Result result = driver.cuMemHostGetDevicePointer_v2(&made->start, made->host, 0);
  if (result != kSuccess) driver.cuMemFreeHost(made->host);
  check(result, "cuMemHostGetDevicePointer");
  return made.release();
}

dc_allocation* pin(const Device& device, void* host, std::uint64_t bytes) {
  auto made = new_allocation(Kind::Pinned, host);
  const InContext current{device};
  check_supported(driver.cuMemHostRegister_v2(host, bytes, kHostPortable), "cuMemHostRegister");
  return made.release();
}

dc_allocation* wrap(const Device& device, void* pointer, std::uint64_t bytes) {
  auto made = new_allocation(Kind::Wrapped, pointer);
  const InContext current{device};
  // By its device and not its context, of which stream-ordered memory has none.
  Pointee memory;
  check(memory.read(pointer), "cuPointerGetAttributes");
  if (memory.is_managed == 0 && memory.type != kMemoryTypeDevice) {
    throw Failure{"the pointer is not to device or managed memory; Runtime::wrap takes the host's"};
  }
  if (memory.is_managed == 0 && memory.ordinal != device.ordinal()) {
    throw Failure{"the pointer is to memory of GPU " + std::to_string(memory.ordinal) +
                  "; wrap it on a queue of that GPU"};
  }
  const std::uint64_t left = memory.start + memory.size - made->start;
  if (memory.size != 0 && bytes > left) {
    throw Failure{"the range has " + std::to_string(bytes) + " bytes, but its allocation ends after " +
                  std::to_string(left)};
  }
  return made.release();
}

void release(Device& device, dc_allocation* allocation) noexcept {
  const std::unique_ptr<dc_allocation> released{allocation};
  if (released->kind == Kind::Wrapped) return;
  const InContext current{device};
  const auto held = device.gate();
  if (released->kind == Kind::Pinned) {
    driver.cuMemHostUnregister(reinterpret_cast<void*>(released->start));
  } else if (released->kind == Kind::Mapped) {
    driver.cuMemFreeHost(released->host);
  } else {
    driver.cuMemFree_v2(released->start);
  }
}

bool is_pinned(const Device& device, const void* host) noexcept {
  const InContext current{device};
  Pointee memory;
  return memory.read(host) == kSuccess && (memory.type == kMemoryTypeHost || memory.is_managed != 0);
}

}  // namespace dc::cuda
