#include "support/discrete/machine.hpp"

#include <cstdio>
#include <cstdlib>

#include "system/aligned_memory.hpp"

bool dc_device::has_pinned(const void* host) const {
  const auto* address = static_cast<const std::byte*>(host);
  return std::ranges::any_of(pins, [&](const dc_allocation* pin) {
    return !std::less{}(address, pin->data.get()) && std::less{}(address, pin->data.get() + pin->size);
  });
}

namespace dc::discrete {

std::mutex mutex;
test::DiscreteCounters counters;
test::DiscreteSettings settings;

void require(bool promise, const char* what) {
  if (promise) return;
  std::fprintf(stderr, "the runtime broke its promise that %s\n", what);
  std::abort();
}

void Stream::run_up_to(std::uint64_t sequence) {
  for (; done < sequence; ++done) {
    require(!commands.empty(), "only enqueued commands are waited for");
    commands.front()();
    commands.pop_front();
  }
}

Object::Object(dc_device* owner) : device(owner) {
  ++device->objects;
  ++counters.objects;
}

Object::~Object() {
  --device->objects;
  --counters.objects;
}

Bytes::Bytes(const dc_device* device, const dc_binding& binding) : offset_(binding.offset), size_(binding.length) {
  if (size_ == 0) return;
  require(binding.allocation->device == device, "memory is used on its own device");
  require(offset_ + size_ <= binding.allocation->size, "a binding lies inside its allocation");
  memory_ = binding.allocation->data;
}

std::byte* Bytes::data() const {
  if (size_ == 0) return nullptr;
  require(!memory_.expired(), "memory outlives the work that uses it");
  return memory_.lock().get() + offset_;
}

std::shared_ptr<std::byte> garbage(std::uint64_t bytes) {
  system::AlignedMemory memory = system::allocate_aligned(bytes, alignof(Line));
  if (!memory) throw std::bad_alloc{};
  std::fill_n(memory.get(), bytes, std::byte{0xa5});
  return memory;
}

void enqueue(dc_queue* queue, std::uint64_t sequence, std::function<void()> command) {
  require(sequence == queue->stream->done + queue->stream->commands.size() + 1, "commands are numbered in order");
  queue->stream->commands.push_back(std::move(command));
}

dc_status verdict(std::string_view call, dc_device* device, bool is_command) {
  if (device != nullptr && device->is_lost) return backend::report(DC_DEVICE_LOST, "injected loss");
  dc_status status = settings.intercept ? settings.intercept(call) : DC_OK;
  if (status == DC_OK) return status;
  if (call == "queue_poll" || call == "queue_wait") status = DC_DEVICE_LOST;
  if (status == DC_INTERRUPTED && (!is_command || call == "timestamp")) status = DC_FAILED;
  if (status == DC_DEVICE_LOST && device != nullptr) device->is_lost = true;
  return backend::report(status, status == DC_DEVICE_LOST ? "injected loss" : "injected failure");
}

}  // namespace dc::discrete
