/// A tool for NVTX_INJECTION64_PATH, as Nsight is one. It prints each call.
#define NVTX_NO_IMPL
#include <nvtx3/nvToolsExt.h>

#include <atomic>
#include <cinttypes>
#include <cstdio>
#include <string>

namespace {

std::string title_of(const nvtxEventAttributes_t* attributes) {
  std::string title = attributes->message.ascii;
  std::erase(title, '\n');
  return title;
}

nvtxDomainHandle_t create_domain(const char* name) {
  std::printf("domain %s\n", name);
  return nullptr;
}

int push(nvtxDomainHandle_t /*domain*/, const nvtxEventAttributes_t* attributes) {
  return std::printf("push %s\n", title_of(attributes).c_str());
}

int pop(nvtxDomainHandle_t /*domain*/) { return std::printf("pop\n"); }

nvtxRangeId_t start(nvtxDomainHandle_t /*domain*/, const nvtxEventAttributes_t* attributes) {
  static std::atomic<nvtxRangeId_t> ranges = 0;
  const nvtxRangeId_t range = ++ranges;
  std::printf("start %" PRIu64 " %s\n", range, title_of(attributes).c_str());
  return range;
}

void finish(nvtxDomainHandle_t /*domain*/, nvtxRangeId_t range) { std::printf("end %" PRIu64 "\n", range); }

}  // namespace

// NOLINTNEXTLINE(readability-identifier-naming): NVTX looks for this name.
extern "C" [[gnu::visibility("default")]] int InitializeInjectionNvtx2(NvtxGetExportTableFunc_t table_of) {
  const auto* callbacks = static_cast<const NvtxExportTableCallbacks*>(table_of(NVTX_ETID_CALLBACKS));
  NvtxFunctionTable functions = nullptr;
  unsigned count = 0;
  if (callbacks->GetModuleFunctionTable(NVTX_CB_MODULE_CORE2, &functions, &count) == 0) return 0;
  *functions[NVTX_CBID_CORE2_DomainCreateA] = reinterpret_cast<NvtxFunctionPointer>(create_domain);
  *functions[NVTX_CBID_CORE2_DomainRangePushEx] = reinterpret_cast<NvtxFunctionPointer>(push);
  *functions[NVTX_CBID_CORE2_DomainRangePop] = reinterpret_cast<NvtxFunctionPointer>(pop);
  *functions[NVTX_CBID_CORE2_DomainRangeStartEx] = reinterpret_cast<NvtxFunctionPointer>(start);
  *functions[NVTX_CBID_CORE2_DomainRangeEnd] = reinterpret_cast<NvtxFunctionPointer>(finish);
  return 1;
}
