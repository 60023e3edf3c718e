/// NVTX ranges, whenever a tool such as Nsight has started the process.
#ifdef DOTCOMPUTE_HAS_NVTX

#include <dotcompute/instrument.hpp>

#include <nvtx3/nvToolsExt.h>

#include <mutex>

#include "runtime/per_process.hpp"
#include "system/process.hpp"
#include "telemetry/labels.hpp"

namespace dc::detail::telemetry {
namespace {

class NvtxRanges final : public Instrument {
 public:
  Interest started(const Activity& activity, std::any& note) override {
    using enum Activity::Kind;
    const Activity::Kind kind = activity.kind;
    if (kind == Ring || kind == CacheHit || kind == Handoff || activity.detail == "pool") return Interest::None;
    // Not while the library is being loaded, since this loads the tool.
    std::call_once(created_, [&] { domain_ = nvtxDomainCreateA("DotCompute"); });
    const std::string title = title_of(kind, activity.name, activity.detail);
    nvtxEventAttributes_t attributes{};
    attributes.version = NVTX_VERSION;
    attributes.size = NVTX_EVENT_ATTRIB_STRUCT_SIZE;
    attributes.messageType = NVTX_MESSAGE_TYPE_ASCII;
    attributes.message.ascii = title.c_str();
    if (kind == Failure || kind == Recovery) {
      nvtxDomainMarkEx(domain_, &attributes);
      return Interest::None;
    }
    if (kind == Scope || kind == Pipeline || kind == Stage) {
      note = nvtxDomainRangeStartEx(domain_, &attributes);  // They need not nest, or end in their own thread.
    } else {
      nvtxDomainRangePushEx(domain_, &attributes);
    }
    return Interest::End;
  }

  void ended(const Activity& /*activity*/, std::any& note) override {
    if (const auto* range = std::any_cast<nvtxRangeId_t>(&note)) {
      nvtxDomainRangeEnd(domain_, *range);
    } else {
      nvtxDomainRangePop(domain_);
    }
  }

 private:
  std::once_flag created_;
  nvtxDomainHandle_t domain_ = nullptr;
};

struct NvtxAttachment {
  Subscription subscription = attach(std::make_shared<NvtxRanges>());
};

[[gnu::constructor]] void answer_nvtx_tool() {
  const char* tool = system::trusted_variable("NVTX_INJECTION64_PATH");
  if (tool != nullptr && *tool != '\0') PerProcess<NvtxAttachment>::get();
}

}  // namespace
}  // namespace dc::detail::telemetry

#endif
