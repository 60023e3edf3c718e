/// See discrete.hpp. It also fails any call by which the runtime breaks a promise of plugin.h.
#include <dotcompute/plugin.h>

#include <algorithm>
#include <chrono>
#include <cstring>
#include <deque>
#include <functional>
#include <memory>
#include <mutex>
#include <string_view>
#include <vector>

#include "common/status.hpp"
#include "cpu/device.hpp"
#include "cpu/module.hpp"
#include "cpu/threads.hpp"
#include "support/discrete.hpp"

namespace {

struct alignas(64) Block {
  std::byte bytes[64];
};
using Memory = std::vector<Block>;

struct Stream {
  std::deque<std::function<void()>> commands;
  std::uint64_t done = 0;
  dc_fault fault{};
};

}  // namespace

struct dc_device {
  std::uint64_t allocated = 0;
};
struct dc_allocation {
  dc_device* device;
  std::uint64_t size;
  std::shared_ptr<Memory> memory;
};
struct dc_module : dc::cpu::Module {
  using Module::Module;
};
struct dc_queue {
  dc_device* device;
  std::shared_ptr<Stream> stream = std::make_shared<Stream>();
};
struct dc_timestamp {
  std::chrono::steady_clock::time_point time;
};

namespace {

using dc::backend::Failure;

std::mutex mutex;
dc::test::DiscreteCounters counters;
std::function<void()> wait_hook;

template <auto Function, class... Arguments>
dc_status locked(Arguments... arguments) noexcept {
  const std::lock_guard lock{mutex};
  return dc::backend::guarded<Function>(arguments...);
}

void require(bool promise, const char* what) {
  if (!promise) throw Failure{std::string{"the runtime broke its promise that "} + what};
}

/// A binding that is checked when it is given, and again when it is used.
class Bytes {
 public:
  Bytes(const dc_queue* queue, const dc_binding& binding) : offset_(binding.offset), size_(binding.length) {
    if (size_ == 0) return;
    require(binding.allocation->device == queue->device, "memory is used on its own device");
    require(offset_ + size_ <= binding.allocation->size, "a binding lies inside its allocation");
    memory_ = binding.allocation->memory;
  }

  std::size_t size() const { return size_; }
  std::byte* data() const {
    if (size_ == 0) return nullptr;
    require(!memory_.expired(), "memory outlives the work that uses it");
    return reinterpret_cast<std::byte*>(memory_.lock()->data()) + offset_;
  }

 private:
  std::weak_ptr<Memory> memory_;
  std::uint64_t offset_;
  std::uint64_t size_;
};

void enqueue(dc_queue* queue, std::uint64_t sequence, std::function<void()> command) {
  require(sequence == queue->stream->done + queue->stream->commands.size() + 1, "commands are numbered in order");
  queue->stream->commands.push_back(std::move(command));
}

void run_up_to(Stream& stream, std::uint64_t sequence) {
  for (; stream.done < sequence; ++stream.done) {
    require(!stream.commands.empty(), "only enqueued commands are waited for");
    stream.commands.front()();
    stream.commands.pop_front();
  }
}

void start(std::uint32_t* count) { *count = 2; }

void describe(std::uint32_t /*index*/, dc_device_info* info) {
  *info = dc::cpu::device_info();
  info->name = "Simulated discrete device";
  info->kind = DC_DEVICE_OTHER;
  info->rank = DC_RANK_ON_REQUEST;
  info->shares_host_memory = 0;
  info->memory_bytes = dc::test::kDiscreteMemory;
  info->max_group_extent[2] = 64;
  info->preferred_group_width = 32;
}

void device_open(std::uint32_t /*index*/, const dc_device_options* /*options*/, dc_device** device) {
  *device = new dc_device;
}

void memory_available(dc_device* device, std::uint64_t* bytes) {
  *bytes = dc::test::kDiscreteMemory - device->allocated;
}

void memory_allocate(dc_device* device, std::uint64_t bytes, dc_allocation** allocation) {
  if (bytes > dc::test::kDiscreteMemory - device->allocated) throw Failure{"the device is full", DC_OUT_OF_MEMORY};
  Block garbage;
  std::ranges::fill(garbage.bytes, std::byte{0xa5});
  *allocation = new dc_allocation{device, bytes, std::make_shared<Memory>(bytes / sizeof(Block) + 1, garbage)};
  device->allocated += bytes;
  counters.allocated += bytes;
}

void memory_release(dc_device* device, dc_allocation* allocation) {
  const std::lock_guard lock{mutex};
  device->allocated -= allocation->size;
  counters.allocated -= allocation->size;
  delete allocation;
}

void module_load(dc_device* /*device*/, const void* code, std::size_t size, dc_module** module) {
  *module = new dc_module{std::string_view{static_cast<const char*>(code), size}};
}

void module_kernel(dc_module* module, const char* symbol, dc_kernel** kernel, std::int64_t* max_group_size) {
  *kernel = reinterpret_cast<dc_kernel*>(module->entry(symbol));
  *max_group_size = 1024;
}

void queue_create(dc_device* device, std::int32_t /*priority*/, dc_queue** queue, dc_fault** fault) {
  *queue = new dc_queue{device};
  *fault = &(*queue)->stream->fault;
  ++counters.queues;
}

void queue_release(dc_queue* queue) {
  const std::lock_guard lock{mutex};
  --counters.queues;
  delete queue;
}

void queue_wait(dc_queue* queue, std::uint64_t sequence, std::uint64_t* done) {
  run_up_to(*queue->stream, sequence);
  *done = queue->stream->done;
}

dc_status hooked_wait(dc_queue* queue, std::uint64_t sequence, std::uint64_t* done) {
  if (wait_hook) wait_hook();
  return locked<queue_wait>(queue, sequence, done);
}

void queue_poll(dc_queue* queue, std::uint64_t* done) {
  queue_wait(queue, queue->stream->done + (queue->stream->commands.empty() ? 0 : 1), done);
}

void launch(dc_queue* queue, std::uint64_t sequence, const dc_launch* given) {
  std::vector<Bytes> bindings;
  bindings.reserve(given->binding_count);
  for (std::uint32_t i = 0; i < given->binding_count; ++i) bindings.emplace_back(queue, given->bindings[i]);
  Memory scalars(given->scalar_size / sizeof(Block) + 1);
  std::memcpy(scalars.data(), given->scalars, given->scalar_size);

  enqueue(queue, sequence, [=, launch = *given, fault = &queue->stream->fault] {
    std::vector<void*> addresses;
    std::ranges::transform(bindings, std::back_inserter(addresses), &Bytes::data);
    dc_cpu_launch native{{}, {}, {}, addresses.data(), scalars.data(), fault, launch.tag, launch.shared_bytes};
    dc_cpu_box box;
    for (int axis = 0; axis < 3; ++axis) {
      native.grid_size[axis] = launch.grid_size[axis];
      box.end[axis] = launch.grid_end[axis];
      native.group_size[axis] = launch.group_size[axis];
      native.group_count[axis] = (launch.grid_size[axis] - 1) / launch.group_size[axis] + 1;
      box.begin[axis] = launch.grid_offset[axis];
    }
    const dc::cpu::DefaultFloatMode mode;
    reinterpret_cast<dc_cpu_entry>(launch.kernel)(&native, &box);
  });
}

void copy(dc_queue* queue, std::uint64_t sequence, const dc_binding* from, const dc_binding* to) {
  require(from->length == to->length, "a copy's bindings are of one length");
  enqueue(queue, sequence,
          [in = Bytes{queue, *from}, out = Bytes{queue, *to}] { std::memcpy(out.data(), in.data(), in.size()); });
}

/// Takes the least that plugin.h allows, so that the runtime's own way is tested.
dc_status fill(dc_queue* queue, std::uint64_t sequence, const dc_binding* to, const void* pattern, std::size_t size) {
  if (size != 1) return DC_UNSUPPORTED;
  enqueue(queue, sequence, [out = Bytes{queue, *to}, byte = *static_cast<const unsigned char*>(pattern)] {
    std::memset(out.data(), byte, out.size());
  });
  return DC_OK;
}

void upload(dc_queue* queue, std::uint64_t sequence, const void* from, const dc_binding* to) {
  enqueue(queue, sequence, [from, out = Bytes{queue, *to}] { std::memcpy(out.data(), from, out.size()); });
  counters.uploaded += to->length;
}

void download(dc_queue* queue, std::uint64_t sequence, const dc_binding* from, void* to) {
  enqueue(queue, sequence, [in = Bytes{queue, *from}, to] { std::memcpy(to, in.data(), in.size()); });
  counters.downloaded += from->length;
}

void follow(dc_queue* queue, std::uint64_t sequence, dc_queue* other, std::uint64_t other_sequence) {
  require(queue->device == other->device, "a queue follows only queues of its own device");
  enqueue(queue, sequence, [stream = other->stream, other_sequence] { run_up_to(*stream, other_sequence); });
  ++counters.follows;
}

void timestamp(dc_queue* queue, std::uint64_t sequence, dc_timestamp** timestamp) {
  *timestamp = new dc_timestamp;
  enqueue(queue, sequence, [made = *timestamp] { made->time = std::chrono::steady_clock::now(); });
}

void timestamp_elapsed(dc_device* /*device*/, dc_timestamp* from, dc_timestamp* to, double* milliseconds) {
  *milliseconds = std::chrono::duration<double, std::milli>{to->time - from->time}.count();
}

const dc_plugin kPlugin = {
    .version = DC_PLUGIN_VERSION,
    .size = sizeof(dc_plugin),
    .id = "dotcompute.test.discrete",
    .title = "Simulated discrete devices",
    .release = DOTCOMPUTE_VERSION,
    .format = DC_FORMAT_CPU,
    .targets = dc::cpu::kAllTargets,
    .last_error = dc::backend::last_error,
    .extension = [](const char* name) -> const void* {
      if (std::string_view{name} == "test-wait-hook") return &wait_hook;
      return std::string_view{name} == "test-counters" ? &counters : nullptr;
    },
    .start = locked<start>,
    .device_info = locked<describe>,
    .device_open = locked<device_open>,
    .device_close = [](dc_device* device) { delete device; },
    .memory_available = locked<memory_available>,
    .memory_allocate = locked<memory_allocate>,
    .memory_import = [](dc_device*, void*, std::uint64_t, dc_allocation**) { return DC_UNSUPPORTED; },
    .memory_release = memory_release,
    .module_load = locked<module_load>,
    .module_kernel = locked<module_kernel>,
    .module_release = [](dc_module* module) { delete module; },
    .queue_create = locked<queue_create>,
    .queue_release = queue_release,
    .queue_poll = locked<queue_poll>,
    .queue_wait = hooked_wait,
    .launch = locked<launch>,
    .copy = locked<copy>,
    .fill = locked<fill>,
    .upload = locked<upload>,
    .download = locked<download>,
    .follow = locked<follow>,
    .timestamp = locked<timestamp>,
    .timestamp_elapsed = locked<timestamp_elapsed>,
    .timestamp_release = [](dc_device*, dc_timestamp* timestamp) { delete timestamp; },
};

}  // namespace

const dc_plugin* dc_get_plugin(std::uint32_t /*runtime_version*/) { return &kPlugin; }
