#include "metal/extensions.hpp"

#include <dotcompute/plugin_extensions.h>
#include <dotcompute/metal.hpp>

#include <forward_list>
#include <string_view>

#include "metal/archive.hpp"
#include "metal/handles.hpp"
#include "metal/shaders.hpp"

namespace dc::metal {
namespace {

void pin(dc_device* device, void* host, std::uint64_t bytes, dc_allocation** pinned) {
  *pinned = device->memory.pin(host, bytes);
}

std::uint32_t is_pinned(dc_device* device, const void* host) {
  return device->gpu().has_unified_memory || device->memory.find_pinned(host, 1) ? 1 : 0;
}

const dc_pinning_extension kPinning = {.pin = pooled<pin>, .is_pinned = is_pinned};

void allocate_shared(dc_device* device, std::uint64_t bytes, void** host, dc_allocation** allocation) {
  *allocation = device->memory.allocate_shared(bytes);
  *host = (*allocation)->host;
}

/// Shared storage stays in the host's memory, where a discrete GPU reaches it over the bus.
void prefetch(dc_queue* queue, std::uint64_t sequence, const dc_binding* /*range*/, std::uint32_t /*to_host*/) {
  queue->submit(sequence, [](Batch& batch) { batch.count(0); });
}

const dc_unified_extension kUnified = {.allocate = pooled<allocate_shared>, .prefetch = pooled<prefetch>};

/// Of the `run` that this thread is about to call.
// NOLINTNEXTLINE(clang-diagnostic-exit-time-destructors): only the CPU takes work at exit
thread_local std::forward_list<MetalBuffer> native_operands;

void* native_operand(const dc_binding* binding) noexcept {
  const Place place = place_of(*binding);
  return &native_operands.emplace_front(place.buffer, place.offset);
}

void wrap(dc_device* device, void* pointer, std::uint64_t bytes, dc_allocation** allocation) {
  *allocation = device->memory.wrap(pointer, bytes);
}

/// The application commits command buffers of its own, and one of ours after them marks their end.
void run(dc_queue* queue, std::uint64_t sequence, void (*enqueue)(void*, void*), void* user) {
  const std::forward_list<MetalBuffer> operands = std::exchange(native_operands, {});
  queue->flush();
  enqueue(queue->handle(), user);
  try {
    queue->submit(sequence, [](Batch& batch) { batch.count(0); });
  } catch (const std::exception& error) {
    queue->device.lose(std::string{"the end of native work cannot be marked: "} + error.what());
    queue->device.check_not_lost();
  }
}

const dc_native_extension kNative = {
    .queue_handle = [](dc_queue* queue) -> void* { return queue->handle(); },
    .pointer = native_operand,
    .wrap = pooled<wrap>,
    .run = pooled<run>,
};

void build(dc_device* device, const void* code, std::size_t size, void (*take)(const void*, std::size_t, void*),
           void* user) {
  const std::string binary = build_binary(device->gpu(), {static_cast<const char*>(code), size});
  take(binary.data(), binary.size(), user);
}

const dc_binary_extension kBinary = {
    .identity = [](dc_device* device) { return device->gpu().identity.c_str(); },
    .build = pooled<build>,
};

void foreign_kernel(dc_module* module, const char* symbol, const dc_foreign_parameter* parameters, std::uint32_t count,
                    dc_kernel** kernel, std::int64_t* max_group_size) {
  *kernel = module->foreign_kernel(symbol, {parameters, count});
  *max_group_size = static_cast<std::int64_t>((*kernel)->plain.max_threads);
}

const dc_foreign_extension kForeign = {.module_kernel = pooled<foreign_kernel>};

std::uint32_t takes_product(dc_device* device, const dc_gemm* gemm) {
  const AutoreleasePool pool;
  return shaders_support(*device, *gemm) ? 1 : 0;
}

void multiply(dc_queue* queue, std::uint64_t sequence, const dc_gemm* gemm) {
  queue->submit(sequence, [&](Batch& batch) { encode_product(queue->device, batch, *gemm); });
}

const dc_gemm_extension kGemm = {.supports = takes_product, .run = pooled<multiply>};

void read_sensors(dc_device* device, dc_sensors* sensors) { device->read_sensors(*sensors); }

const dc_sensors_extension kSensors = {.read = pooled<read_sensors>};

}  // namespace

const void* extension(const char* name) {
  const std::string_view wanted = name;
  if (wanted == DC_EXTENSION_PINNING) return &kPinning;
  if (wanted == DC_EXTENSION_UNIFIED) return &kUnified;
  if (wanted == DC_EXTENSION_NATIVE) return &kNative;
  if (wanted == DC_EXTENSION_BINARY) return &kBinary;
  if (wanted == DC_EXTENSION_FOREIGN) return &kForeign;
  if (wanted == DC_EXTENSION_GEMM) return &kGemm;
  if (wanted == DC_EXTENSION_SENSORS) return &kSensors;
  return nullptr;
}

}  // namespace dc::metal
