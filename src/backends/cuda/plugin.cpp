#include <dotcompute/plugin.h>

#include <cstring>

#include "common/status.hpp"
#include "cuda/extensions.hpp"
#include "cuda/handles.hpp"

namespace dc::cuda {
namespace {

using backend::guarded;

void start(std::uint32_t* device_count) {
  start_driver();
  int count = 0;
  check(driver.cuDeviceGetCount(&count), "cuDeviceGetCount");
  if (count == 0) throw backend::Failure{"the NVIDIA driver finds no GPU"};
  *device_count = count;
}

void describe(std::uint32_t index, dc_device_info* info) { *info = device_info(static_cast<int>(index)); }

void device_open(std::uint32_t index, const dc_device_options* options, dc_device** device) {
  *device = new dc_device{static_cast<int>(index), *options};
}

void memory_available(dc_device* device, std::uint64_t* bytes) {
  const InContext current{*device};
  std::size_t free = 0;
  std::size_t total = 0;
  check(driver.cuMemGetInfo_v2(&free, &total), "cuMemGetInfo");
  *bytes = free;
}

void memory_allocate(dc_device* device, std::uint64_t bytes, dc_allocation** allocation) {
  *allocation = allocate(*device, bytes);
}

void module_load(dc_device* device, const void* code, std::size_t size, dc_module** module) {
  *module = new dc_module{*device, std::string_view{static_cast<const char*>(code), size}};
}

void module_kernel(dc_module* module, const char* symbol, dc_kernel** kernel, std::int64_t* max_group_size) {
  *kernel = module->kernel(symbol, *max_group_size);
}

void queue_create(dc_device* device, std::int32_t priority, dc_queue** queue) {
  *queue = new dc_queue{*device, priority};
}

void fault_create(dc_device* device, dc_fault** fault) { *fault = &device->new_fault_record().fault; }

void queue_poll(dc_queue* queue, std::uint64_t* done) { *done = queue->poll(); }

void queue_wait(dc_queue* queue, std::uint64_t sequence, std::uint64_t* done) { *done = queue->wait(sequence); }

void launch(dc_queue* queue, std::uint64_t sequence, const dc_launch* launch) {
  queue->submit(sequence, [&](Stream stream) {
    enqueue_launch(queue->device().max_blocks(), stream, FaultRecord::address_of(launch->fault), *launch);
  });
}

void copy(dc_queue* queue, std::uint64_t sequence, const dc_binding* from, const dc_binding* to) {
  queue->submit(sequence, [&](Stream stream) {
    check(driver.cuMemcpyDtoDAsync_v2(address(*to), address(*from), to->length, stream), "cuMemcpyDtoDAsync");
  });
}

template <class Word>
Word word_at(const void* bytes) {
  Word word;
  std::memcpy(&word, bytes, sizeof word);
  return word;
}

dc_status fill(dc_queue* queue, std::uint64_t sequence, const dc_binding* to, const void* pattern, std::size_t size) {
  if (size != 1 && size != 2 && size != 4) return DC_UNSUPPORTED;
  const Address start = address(*to);
  const std::size_t count = to->length / size;
  queue->submit(sequence, [&](Stream stream) {
    check(size == 1   ? driver.cuMemsetD8Async(start, word_at<std::uint8_t>(pattern), count, stream)
          : size == 2 ? driver.cuMemsetD16Async(start, word_at<std::uint16_t>(pattern), count, stream)
                      : driver.cuMemsetD32Async(start, word_at<std::uint32_t>(pattern), count, stream),
          "cuMemsetAsync");
  });
  return DC_OK;
}

void upload(dc_queue* queue, std::uint64_t sequence, const void* from, const dc_binding* to) {
  queue->submit(sequence, [&](Stream stream) {
    check(driver.cuMemcpyHtoDAsync_v2(address(*to), from, to->length, stream), "cuMemcpyHtoDAsync");
  });
}

void download(dc_queue* queue, std::uint64_t sequence, const dc_binding* from, void* to) {
  queue->submit(sequence, [&](Stream stream) {
    check(driver.cuMemcpyDtoHAsync_v2(to, address(*from), from->length, stream), "cuMemcpyDtoHAsync");
  });
}

void follow(dc_queue* queue, std::uint64_t sequence, dc_queue* other, std::uint64_t other_sequence) {
  queue->submit(sequence, [&](Stream stream) { other->hold(stream, other_sequence); });
}

Event event_of(dc_timestamp* timestamp) { return reinterpret_cast<Event>(timestamp); }

void timestamp(dc_queue* queue, std::uint64_t sequence, dc_timestamp** timestamp) {
  queue->submit(sequence, [&](Stream stream) {
    Event event = nullptr;
    check(driver.cuEventCreate(&event, 0), "cuEventCreate");
    if (const Result result = driver.cuEventRecord(event, stream); result != kSuccess) {
      driver.cuEventDestroy_v2(event);
      fail(result, "cuEventRecord");
    }
    *timestamp = reinterpret_cast<dc_timestamp*>(event);
  });
}

void timestamp_elapsed(dc_device* device, dc_timestamp* from, dc_timestamp* to, double* milliseconds) {
  const InContext current{*device};
  float elapsed = 0;
  check(driver.cuEventElapsedTime(&elapsed, event_of(from), event_of(to)), "cuEventElapsedTime");
  *milliseconds = elapsed;
}

void timestamp_release(dc_device* device, dc_timestamp* timestamp) {
  const InContext current{*device};
  driver.cuEventDestroy_v2(event_of(timestamp));
}

const dc_plugin kPlugin = {
    .version = DC_PLUGIN_VERSION,
    .size = sizeof(dc_plugin),
    .id = "dotcompute.cuda",
    .title = "NVIDIA CUDA",
    .release = DOTCOMPUTE_VERSION,
    .format = DC_FORMAT_PTX,
    .targets = kAllTargets,
    .last_error = backend::last_error,
    .extension = extension,
    .start = guarded<start>,
    .device_info = guarded<describe>,
    .device_open = guarded<device_open>,
    .device_close = [](dc_device* device) { delete device; },
    .memory_available = guarded<memory_available>,
    .memory_allocate = guarded<memory_allocate>,
    .memory_import = [](dc_device*, void*, std::uint64_t, dc_allocation**) { return DC_UNSUPPORTED; },
    .memory_release = [](dc_device* device, dc_allocation* allocation) { release(*device, allocation); },
    .module_load = guarded<module_load>,
    .module_kernel = guarded<module_kernel>,
    .module_release = [](dc_module* module) { delete module; },
    .fault_create = guarded<fault_create>,
    .queue_create = guarded<queue_create>,
    .queue_release = [](dc_queue* queue) { delete queue; },
    .queue_poll = guarded<queue_poll>,
    .queue_wait = guarded<queue_wait>,
    .launch = guarded<launch>,
    .copy = guarded<copy>,
    .fill = guarded<fill>,
    .upload = guarded<upload>,
    .download = guarded<download>,
    .follow = guarded<follow>,
    .timestamp = guarded<timestamp>,
    .timestamp_elapsed = guarded<timestamp_elapsed>,
    .timestamp_release = timestamp_release,
};

}  // namespace
}  // namespace dc::cuda

const dc_plugin* dc_get_plugin(std::uint32_t /*runtime_version*/) { return &dc::cuda::kPlugin; }
