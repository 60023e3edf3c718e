#include "metal/batch.hpp"

#include <algorithm>
#include <limits>

#include "common/status.hpp"
#include "metal/driver.hpp"
#include "metal/memory.hpp"

namespace dc::metal {
namespace {

using backend::Failure;

constexpr std::size_t kMostCommands = 32;
constexpr std::uint64_t kMostItems = std::uint64_t{1} << 26;

std::string failure_of(NSError* error) {
  const auto code = static_cast<UInteger>(error != nullptr ? api::error_code(error) : 0);
  const char* what = "a command buffer failed";
  if (code == kCommandBufferErrorTimeout) {
    what = "macOS's watchdog stopped work that ran too long; divide it among shorter launches";
  } else if (code == kCommandBufferErrorPageFault) {
    what = "a kernel touched memory outside its buffers; checked mode finds where";
  } else if (code == kCommandBufferErrorOutOfMemory) {
    what = "the buffers of some work did not fit the GPU's memory together";
  } else if (code == kCommandBufferErrorDeviceRemoved) {
    what = "the GPU was unplugged";
  }
  return std::string{what} + " (" + text_of(error) + ")";
}

}  // namespace

Batch::Batch(Device& device, MTLCommandQueue* queue)
    : device_(device), commands_(Ref<MTLCommandBuffer>::retain(api::queue_command_buffer(queue))) {
  if (commands_ == nullptr) throw Failure{"Metal gives no command buffer", DC_BUSY};
}

template <class Encoder, class Make>
Encoder* Batch::encoder(Ref<Encoder>& current, const Make& make) {
  if (current != nullptr) return current;
  end_encoder();
  current = Ref<Encoder>::retain(make(commands_));
  if (current == nullptr) throw Failure{"Metal gives no command encoder", DC_BUSY};
  return current;
}

MTLComputeCommandEncoder* Batch::compute() { return encoder(compute_, api::commands_compute_encoder); }

MTLBlitCommandEncoder* Batch::blit() { return encoder(blit_, api::commands_blit_encoder); }

MTLCommandBuffer* Batch::without_encoder() {
  end_encoder();
  return commands_;
}

void Batch::end_encoder() {
  if (compute_ != nullptr) api::encoder_end(std::exchange(compute_, {}));
  if (blit_ != nullptr) api::encoder_end(std::exchange(blit_, {}));
}

void Batch::wait_for(const Ref<MTLSharedEvent>& event, UInteger value) {
  awaited_.push_back(event);
  end_encoder();
  api::commands_wait_for(commands_, event, value);
}

void Batch::end_with(dc_timestamp& timestamp) {
  // A command buffer that gives the GPU nothing to do need not get a time.
  if (item_count_ == 0) {
    const Place unused = device_.placeholder(0);
    api::blit_fill(blit(), unused.buffer, {unused.offset, 4}, 0);
  }
  timestamp_ = &timestamp;
}

void Batch::count(std::uint64_t items) {
  ++command_count_;
  item_count_ += std::min(items, kMostItems);
}

void Batch::will_write(const dc_binding& binding) {
  if (binding.length == 0 || !binding.allocation->is_managed) return;
  const Ref<MTLBuffer>& buffer = binding.allocation->buffer;
  if (std::ranges::find(managed_, buffer.get(), &Ref<MTLBuffer>::get) == managed_.end()) managed_.push_back(buffer);
}

bool Batch::is_full() const {
  return timestamp_ != nullptr || command_count_ >= kMostCommands || item_count_ >= kMostItems;
}

void Batch::commit(MTLSharedEvent* event, const Block& on_completion) {
  try {
    for (const Ref<MTLBuffer>& buffer : managed_) api::blit_synchronize(blit(), buffer);
  } catch (const Failure& failure) {
    device_.lose(failure.what());  // Its commands have been accepted, so no call is left to refuse.
  }
  end_encoder();
  api::commands_signal(commands_, event, last);
  api::commands_on_completion(commands_, &on_completion);
  api::commands_commit(commands_);
}

void Batch::complete(MTLSharedEvent* event) noexcept {
  is_complete_ = true;
  if (api::commands_status(commands_) == kCommandBufferStatusCompleted) return;
  device_.lose(failure_of(api::commands_error(commands_)));
  // It has not signalled, and queues that follow this one would wait for ever.
  api::event_set_value(event, std::numeric_limits<Integer>::max());
}

void Batch::read_clock(double& clock) const {
  clock = std::max(clock, api::commands_gpu_end_time(commands_));
  if (timestamp_ != nullptr) timestamp_->seconds = clock;
}

}  // namespace dc::metal
