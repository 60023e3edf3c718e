#include "raw_cuda.hpp"

#include "figures/figure.hpp"

namespace bench {
namespace {

using namespace dc::cuda;

constexpr const char* kKernels = R"(
.version 7.0
.target sm_52
.address_size 64

.visible .entry add(.param .u64 a, .param .u64 b, .param .u64 sum, .param .u32 count) {
  .reg .pred %outside;
  .reg .u32 %i, %block, %size, %count;
  .reg .u64 %offset, %place;
  .reg .f32 %x, %y;
  mov.u32 %i, %tid.x;
  mov.u32 %block, %ctaid.x;
  mov.u32 %size, %ntid.x;
  mad.lo.u32 %i, %block, %size, %i;
  ld.param.u32 %count, [count];
  setp.ge.u32 %outside, %i, %count;
  @%outside ret;
  mul.wide.u32 %offset, %i, 4;
  ld.param.u64 %place, [a];
  add.u64 %place, %place, %offset;
  ld.global.f32 %x, [%place];
  ld.param.u64 %place, [b];
  add.u64 %place, %place, %offset;
  ld.global.f32 %y, [%place];
  add.f32 %x, %x, %y;
  ld.param.u64 %place, [sum];
  add.u64 %place, %place, %offset;
  st.global.f32 [%place], %x;
  ret;
}

.visible .entry mirror(.param .u64 from, .param .u64 to, .param .u32 count) {
  .reg .pred %outside;
  .reg .u32 %i, %block, %size, %other;
  .reg .u64 %place;
  .reg .f32 %x;
  mov.u32 %i, %tid.x;
  mov.u32 %block, %ctaid.x;
  mov.u32 %size, %ntid.x;
  mad.lo.u32 %i, %block, %size, %i;
  ld.param.u32 %other, [count];
  setp.ge.u32 %outside, %i, %other;
  @%outside ret;
  sub.u32 %other, %other, %i;
  ld.param.u64 %place, [from];
  mad.wide.u32 %place, %other, 4, %place;
  ld.global.f32 %x, [%place+-4];
  add.f32 %x, %x, 0f3F800000;
  ld.param.u64 %place, [to];
  mad.wide.u32 %place, %i, 4, %place;
  st.global.f32 [%place], %x;
  ret;
}

.visible .entry iterate(.param .u64 values, .param .u32 steps) {
  .reg .pred %more;
  .reg .u32 %i, %left;
  .reg .u64 %place;
  .reg .f32 %value;
  mov.u32 %i, %tid.x;
  ld.param.u64 %place, [values];
  mad.wide.u32 %place, %i, 4, %place;
  ld.global.f32 %value, [%place];
  ld.param.u32 %left, [steps];
step:
  fma.rn.f32 %value, %value, 0f3F000000, 0f3F800000;
  sub.s32 %left, %left, 1;
  setp.gt.s32 %more, %left, 0;
  @%more bra step;
  st.global.f32 [%place], %value;
  ret;
}
)";

}  // namespace

RawCuda::RawCuda() {
  try {
    start_driver();
  } catch (const std::exception& error) {
    throw Absent{error.what()};
  }
  int device = 0;
  check(driver.cuDeviceGet(&device, 0), "cuDeviceGet");
  check(driver.cuDevicePrimaryCtxRetain(&context, device), "cuDevicePrimaryCtxRetain");
  check(driver.cuCtxPushCurrent_v2(context), "cuCtxPushCurrent");
  ModuleHandle module = nullptr;
  check(driver.cuModuleLoadDataEx(&module, kKernels, 0, nullptr, nullptr), "cuModuleLoadDataEx");
  check(driver.cuModuleGetFunction(&add, module, "add"), "cuModuleGetFunction");
  check(driver.cuModuleGetFunction(&mirror, module, "mirror"), "cuModuleGetFunction");
  check(driver.cuModuleGetFunction(&iterate, module, "iterate"), "cuModuleGetFunction");
}

Stream RawCuda::stream() const {
  Stream made = nullptr;
  check(driver.cuStreamCreateWithPriority(&made, kStreamNonBlocking, 0), "cuStreamCreateWithPriority");
  return made;
}

Address RawCuda::allocate(std::size_t bytes) const {
  Address made = 0;
  check(driver.cuMemAlloc_v2(&made, bytes), "cuMemAlloc");
  return made;
}

Address RawCuda::buffer(const std::vector<float>& values) const {
  const Address made = allocate(values.size() * sizeof(float));
  upload(values, made);
  return made;
}

void RawCuda::upload(const std::vector<float>& from, Address to) const {
  call_by_name("cuMemcpyHtoD_v2", to, from.data(), from.size() * sizeof(float));
  check(driver.cuStreamSynchronize(nullptr), "cuStreamSynchronize");
}

void RawCuda::download(Address from, std::vector<float>& to) const {
  call_by_name("cuMemcpyDtoH_v2", to.data(), from, to.size() * sizeof(float));
}

}  // namespace bench
