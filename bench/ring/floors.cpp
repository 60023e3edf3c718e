#include "floors.hpp"

#include "figures/figure.hpp"

namespace bench {
namespace {

using namespace dc::cuda;

constexpr int kApart = 32;
constexpr int kPlaces = 16;
constexpr std::size_t kPlaceBytes = 4096 + 256;

/// Block 0 waits for each number in the first word and puts it in the second. Block 1, if there is one, puts each in
/// the first and waits for it in the second. The comments are the code for a message.
constexpr const char* kAnswer = R"(
.version 7.0
.target sm_70
.address_size 64

.visible .entry answer(.param .u64 words, .param .u32 count) {
  .reg .pred %asks, %more;
  .reg .u32 %number, %count, %seen, %polls, %a, %b, %c, %d;
  .reg .u64 %in, %out, %now, %end;
  ld.param.u64 %in, [words];
  ld.param.u32 %count, [count];
  setp.eq.u32 %more, %count, 0;
  @%more ret;
  mov.u32 %seen, %ctaid.x;
  setp.ne.u32 %asks, %seen, 0;
  add.u64 %out, %in, 128;
  @%asks mov.u64 %out, %in;
  @%asks add.u64 %in, %in, 128;
  mov.u64 %end, %globaltimer;
  add.u64 %end, %end, 5000000000;
  mov.u32 %number, 1;
next:
  // @%asks st.global.v4.u32 [%out+16], {%a, %b, %c, %d};
  // @%asks fence.acq_rel.gpu;
  @%asks st.volatile.global.u32 [%out], %number;
patient:
  mov.u32 %polls, 4096;
poll:
  ld.volatile.global.u32 %seen, [%in];
  setp.eq.u32 %more, %seen, %number;
  @%more bra arrived;
  sub.u32 %polls, %polls, 1;
  setp.ne.u32 %more, %polls, 0;
  @%more bra poll;
  mov.u64 %now, %globaltimer;
  setp.lt.u64 %more, %now, %end;
  @%more bra patient;
  ret;
arrived:
  // fence.acq_rel.gpu;
  // ld.global.v4.u32 {%a, %b, %c, %d}, [%in+16];
  // @!%asks st.global.v4.u32 [%out+16], {%a, %b, %c, %d};
  // @!%asks fence.acq_rel.gpu;
  @!%asks st.volatile.global.u32 [%out], %number;
  add.u32 %number, %number, 1;
  setp.le.u32 %more, %number, %count;
  @%more bra next;
  ret;
}
)";

Function load_answer(bool with_message) {
  std::string text = kAnswer;
  for (auto at = text.find("//"); with_message && at != std::string::npos; at = text.find("//")) text.erase(at, 2);
  ModuleHandle module = nullptr;
  Function function = nullptr;
  check(driver.cuModuleLoadDataEx(&module, text.c_str(), 0, nullptr, nullptr), "cuModuleLoadDataEx");
  check(driver.cuModuleGetFunction(&function, module, "answer"), "cuModuleGetFunction");
  return function;
}

}  // namespace

Floors::Floors() {
  start_driver();
  int device = 0;
  Context context = nullptr;
  void* host = nullptr;
  check(driver.cuDeviceGet(&device, 0), "cuDeviceGet");
  check(driver.cuDevicePrimaryCtxRetain(&context, device), "cuDevicePrimaryCtxRetain");
  check(driver.cuCtxPushCurrent_v2(context), "cuCtxPushCurrent");
  answer_ = load_answer(false);
  answer_with_message_ = load_answer(true);
  check(driver.cuStreamCreateWithPriority(&stream_, kStreamNonBlocking, 0), "cuStreamCreateWithPriority");
  check(driver.cuMemHostAlloc(&host, 4096, kHostDeviceMap), "cuMemHostAlloc");
  check(driver.cuMemHostGetDevicePointer_v2(&mapped_, host, 0), "cuMemHostGetDevicePointer");
  check(driver.cuMemAlloc_v2(&device_, kPlaces * kPlaceBytes), "cuMemAlloc");
  host_ = static_cast<unsigned*>(host);
}

void Floors::launch(Function kernel, unsigned blocks, Address words, unsigned count) const {
  void* parameters[] = {&words, &count};
  check(driver.cuLaunchKernel(kernel, blocks, 1, 1, 1, 1, 1, 0, stream_, parameters, nullptr), "cuLaunchKernel");
}

void Floors::round_trips(int count, std::vector<double>& samples) const {
  host_[0] = 0;
  host_[kApart] = 0;
  launch(answer_, 1, mapped_, count + 1);
  for (unsigned number = 1; number <= static_cast<unsigned>(count) + 1; ++number) {
    const double time = seconds_each(1, [&] {
      host_[0] = number;
      for (std::uint64_t polls = 0; host_[kApart] != number; ++polls) {
        if (polls >> 34U != 0) require(false, "the bare round trip");
      }
    });
    if (number > 1) samples.push_back(time);
  }
  check(driver.cuStreamSynchronize(stream_), "cuStreamSynchronize");
}

void Floors::launches(int count, std::vector<double>& samples) const {
  for (int i = 0; i < count; ++i) {
    samples.push_back(seconds_each(1, [&] {
      launch(answer_, 1, device_, 0);
      check(driver.cuStreamSynchronize(stream_), "cuStreamSynchronize");
    }));
  }
}

double Floors::hop(int count, bool with_message) const {
  double time = 0;
  for (Address words = device_; words < device_ + kPlaces * kPlaceBytes; words += kPlaceBytes) {
    check(driver.cuMemsetD32Async(words, 0, kApart + 1, stream_), "cuMemsetD32Async");
    time += seconds_each(1, [&] {
      launch(with_message ? answer_with_message_ : answer_, 2, words, count / 2);
      check(driver.cuStreamSynchronize(stream_), "cuStreamSynchronize");
    });
    int last = 0;
    call_by_name("cuMemcpyDtoH_v2", static_cast<void*>(&last), words + kApart * sizeof last, sizeof last);
    require(last == count / 2, "the bare hops");
  }
  return time / kPlaces / count;
}

}  // namespace bench
