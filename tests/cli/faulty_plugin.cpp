/// The CPU back end with the fault that DOTCOMPUTE_TEST_FAULT names. Every call still reports success.
#include <dlfcn.h>
#include <dotcompute/code_abi.h>
#include <dotcompute/plugin_extensions.h>

#include <cstdint>
#include <cstdlib>
#include <string>
#include <string_view>

namespace {

const dc_plugin* cpu = nullptr;

dc_status skip_launch(dc_queue* queue, std::uint64_t sequence, const dc_launch* /*launch*/) {
  return cpu->follow(queue, sequence, queue, 0);
}

const void* all_but_inline(const char* name) {
  return std::string_view{name} == DC_EXTENSION_INLINE ? nullptr : cpu->extension(name);
}

dc_status copy_too_little(dc_queue* queue, std::uint64_t sequence, const dc_binding* from, const dc_binding* to) {
  dc_binding source = *from;
  dc_binding destination = *to;
  source.length = destination.length = (to->length + 1) / 2;
  return cpu->copy(queue, sequence, &source, &destination);
}

dc_status upload_too_little(dc_queue* queue, std::uint64_t sequence, const void* from, const dc_binding* to) {
  dc_binding destination = *to;
  destination.length = (to->length + 1) / 2;
  return cpu->upload(queue, sequence, from, &destination);
}

dc_status fill_with_zeros(dc_queue* queue, std::uint64_t sequence, const dc_binding* to, const void* /*pattern*/,
                          std::size_t /*size*/) {
  const char zero = 0;
  return cpu->fill(queue, sequence, to, &zero, 1);
}

dc_status count_nanoseconds(dc_device* device, dc_timestamp* from, dc_timestamp* to, double* milliseconds) {
  const dc_status status = cpu->timestamp_elapsed(device, from, to, milliseconds);
  *milliseconds *= 1e6;
  return status;
}

/// The CPU's code says nothing of what it needs, so it is not refused.
dc_status deny_features(std::uint32_t index, dc_device_info* info) {
  const dc_status status = cpu->device_info(index, info);
  info->missing_features = DC_FEATURE_DOUBLE | DC_FEATURE_ATOMICS_64 | DC_FEATURE_MEMORY_ORDER;
  info->max_bindings = 8;
  return status;
}

}  // namespace

const dc_plugin* dc_get_plugin(std::uint32_t runtime_version) {
  static dc_plugin table;
  Dl_info self{};
  dladdr(&table, &self);
  const std::string path = self.dli_fname;
  void* library = dlopen((path.substr(0, path.rfind('/')) + "/../plugins/dotcompute-cpu.so").c_str(), RTLD_NOW);
  const char* name = std::getenv("DOTCOMPUTE_TEST_FAULT");
  if (library == nullptr || name == nullptr) return nullptr;
  cpu = reinterpret_cast<decltype(&dc_get_plugin)>(dlsym(library, "dc_get_plugin"))(runtime_version);
  table = *cpu;
  table.id = "test.faulty";
  if (const std::string_view fault = name; fault == "launches") {
    table.launch = skip_launch;
    table.extension = all_but_inline;
  } else {
    table.copy = copy_too_little;
    table.upload = upload_too_little;
    table.fill = fill_with_zeros;
    table.timestamp_elapsed = count_nanoseconds;
    table.device_info = deny_features;
  }
  return &table;
}
