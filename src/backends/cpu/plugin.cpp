#include <dotcompute/plugin_extensions.h>

#include <algorithm>
#include <deque>
#include <memory>
#include <mutex>
#include <string_view>

#include "common/status.hpp"
#include "cpu/blas.hpp"
#include "cpu/device.hpp"
#include "cpu/memory.hpp"
#include "cpu/module.hpp"
#include "cpu/queue.hpp"
#include "cpu/sensors.hpp"
#include "cpu/threads.hpp"

struct dc_device {
  std::mutex mutex;
  std::deque<dc_fault> faults;
};

struct dc_module : dc::cpu::Module {
  using Module::Module;
};

/// Workers, and queues that follow this one, may hold it a little longer than the runtime does.
struct dc_queue {
  std::shared_ptr<dc::cpu::Queue> queue;
};

struct dc_timestamp {
  std::shared_ptr<dc::cpu::Clock::time_point> time;
};

namespace dc::cpu {
namespace {

using backend::guarded;

void start(std::uint32_t* device_count) {
  device_info();
  // It starts no thread. The first task would do it too, but cannot once TBB's statics have gone at exit. It is here
  // since an arena is never freed, and plugins that are unloaded share the rest of this code.
  workers().initialize();
  *device_count = 1;
}

void describe(std::uint32_t /*index*/, dc_device_info* info) {
  *info = device_info();
  info->memory_bytes = memory_budget().total();
}

void device_open(std::uint32_t /*index*/, const dc_device_options* /*options*/, dc_device** device) {
  start_sensors();
  *device = new dc_device;
}

void memory_available(dc_device* /*device*/, std::uint64_t* bytes) { *bytes = memory_budget().available(); }

void memory_allocate(dc_device* /*device*/, std::uint64_t bytes, dc_allocation** allocation) {
  *allocation = allocate(bytes);
}

void memory_import(dc_device* /*device*/, void* host, std::uint64_t /*bytes*/, dc_allocation** allocation) {
  *allocation = new dc_allocation{static_cast<std::byte*>(host)};
}

void module_load(dc_device* /*device*/, const void* code, std::size_t size, dc_module** module) {
  *module = new dc_module{std::string_view{static_cast<const char*>(code), size}};
}

void module_kernel(dc_module* module, const char* symbol, dc_kernel** kernel, std::int64_t* max_group_size) {
  *kernel = reinterpret_cast<dc_kernel*>(module->entry(symbol));
  *max_group_size = device_info().max_group_size;
}

void fault_create(dc_device* device, dc_fault** fault) {
  const std::lock_guard lock{device->mutex};
  *fault = &device->faults.emplace_back();
}

void queue_create(dc_device* /*device*/, std::int32_t priority, dc_queue** queue) {
  *queue = new dc_queue{std::make_shared<Queue>(priority)};
}

void queue_poll(dc_queue* queue, std::uint64_t* done) { *done = queue->queue->done(); }

void queue_wait(dc_queue* queue, std::uint64_t sequence, std::uint64_t* done) {
  queue->queue->wait(sequence);
  *done = queue->queue->done();
}

void launch(dc_queue* queue, std::uint64_t sequence, const dc_launch* launch) {
  queue->queue->submit(sequence, [&](Command& command) { command.set_launch(*launch); });
}

void upload(dc_queue* queue, std::uint64_t sequence, const void* from, const dc_binding* to) {
  queue->queue->submit(sequence, [&](Command& command) { command.set_copy(from, address(*to), to->length); });
}

void download(dc_queue* queue, std::uint64_t sequence, const dc_binding* from, void* to) {
  queue->queue->submit(sequence, [&](Command& command) { command.set_copy(address(*from), to, from->length); });
}

void copy(dc_queue* queue, std::uint64_t sequence, const dc_binding* from, const dc_binding* to) {
  upload(queue, sequence, address(*from), to);
}

void fill(dc_queue* queue, std::uint64_t sequence, const dc_binding* to, const void* pattern, std::size_t size) {
  queue->queue->submit(sequence, [&](Command& command) {
    command.set_fill(address(*to), to->length, {static_cast<const std::byte*>(pattern), size});
  });
}

void follow(dc_queue* queue, std::uint64_t sequence, dc_queue* other, std::uint64_t other_sequence) {
  queue->queue->submit(sequence, [&](Command& command) { command.set_follow(other->queue, other_sequence); });
}

void timestamp(dc_queue* queue, std::uint64_t sequence, dc_timestamp** timestamp) {
  auto made = std::make_unique<dc_timestamp>(dc_timestamp{std::make_shared<Clock::time_point>()});
  queue->queue->submit(sequence, [&](Command& command) { command.set_timestamp(made->time.get()); });
  *timestamp = made.release();
}

void time_next(dc_queue* queue, dc_timestamp** start, dc_timestamp** end) {
  const std::shared_ptr<Interval> interval = queue->queue->time_next();
  auto first = std::make_unique<dc_timestamp>(dc_timestamp{{interval, &interval->start}});
  *end = new dc_timestamp{{interval, &interval->end}};
  *start = first.release();
}

const dc_timing_extension kTiming = {.time_next = guarded<time_next>};

void timestamp_elapsed(dc_device* /*device*/, dc_timestamp* from, dc_timestamp* to, double* milliseconds) {
  *milliseconds = std::chrono::duration<double, std::milli>{*to->time - *from->time}.count();
}

void run_native(dc_queue* queue, std::uint64_t sequence, void (*enqueue)(void*, void*), void* user) {
  queue->queue->wait(sequence - 1);
  queue->queue->submit(sequence, [&](Command& command) {
    command.note_start();
    enqueue(nullptr, user);
    command.set_nothing();
  });
  queue->queue->wait(sequence);
}

const dc_native_extension kNative = {
    .queue_handle = [](dc_queue*) -> void* { return nullptr; },
    .pointer = [](const dc_binding* binding) -> void* { return address(*binding); },
    .wrap = guarded<memory_import>,
    .run = guarded<run_native>,
};

void run_inline(dc_device* /*device*/, const dc_launch* launch) {
  void* bindings[DC_MAX_ARGUMENT_BYTES / sizeof(void*)];
  std::transform(launch->bindings, launch->bindings + launch->binding_count, bindings, address);
  const dc_cpu_launch described = describe_launch(*launch, bindings, launch->scalars);
  dc_cpu_box box;
  std::ranges::copy(launch->grid_offset, box.begin);
  std::ranges::copy(launch->grid_end, box.end);
  const DefaultFloatMode mode;
  reinterpret_cast<dc_cpu_entry>(launch->kernel)(&described, &box);
}

const dc_inline_extension kInline = {.run = guarded<run_inline>};

void sense(dc_device* /*device*/, dc_sensors* sensors) { read_sensors(*sensors); }

const dc_sensors_extension kSensors = {.read = guarded<sense>};

void multiply(dc_queue* queue, std::uint64_t sequence, const dc_gemm* gemm) {
  queue->queue->submit(sequence, [&](Command& command) { command.set_call(blas_call(*gemm)); });
}

const dc_gemm_extension kGemm = {
    .supports = [](dc_device*, const dc_gemm* gemm) -> std::uint32_t { return blas_supports(*gemm) ? 1 : 0; },
    .run = guarded<multiply>,
};

const dc_plugin kPlugin = {
    .version = DC_PLUGIN_VERSION,
    .size = sizeof(dc_plugin),
    .id = "dotcompute.cpu",
    .title = "CPU",
    .release = DOTCOMPUTE_VERSION,
    .format = DC_FORMAT_CPU,
    .targets = kAllTargets,
    .last_error = backend::last_error,
    .extension = [](const char* name) -> const void* {
      if (std::string_view{name} == DC_EXTENSION_GEMM) return &kGemm;
      if (std::string_view{name} == DC_EXTENSION_INLINE) return &kInline;
      if (std::string_view{name} == DC_EXTENSION_SENSORS) return &kSensors;
      if (std::string_view{name} == DC_EXTENSION_TIMING) return &kTiming;
      return std::string_view{name} == DC_EXTENSION_NATIVE ? &kNative : nullptr;
    },
    .start = guarded<start>,
    .device_info = guarded<describe>,
    .device_open = guarded<device_open>,
    .device_close = [](dc_device* device) { delete device; },
    .memory_available = guarded<memory_available>,
    .memory_allocate = guarded<memory_allocate>,
    .memory_import = guarded<memory_import>,
    .memory_release = [](dc_device*, dc_allocation* allocation) { delete allocation; },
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
    .timestamp_release = [](dc_device*, dc_timestamp* timestamp) { delete timestamp; },
};

}  // namespace
}  // namespace dc::cpu

const dc_plugin* dc_get_plugin(std::uint32_t /*runtime_version*/) { return &dc::cpu::kPlugin; }
