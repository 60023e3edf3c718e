#include "picky_plugin.hpp"

#include <dlfcn.h>

#include <string_view>

namespace {

constexpr std::string_view kBinaryMark = "binary of ";

const dc_plugin* cpu = nullptr;
dc_plugin table;
const char* own_error = nullptr;

dc_status refuse(dc_status status) {
  own_error = "not to my taste";
  return status;
}

dc_status module_load(dc_device* device, const void* code, size_t size, dc_module** module) {
  ++picky.loads;
  if (picky.refusals > 0) {
    --picky.refusals;
    return refuse(DC_BAD_CODE);
  }
  own_error = nullptr;
  std::string_view bytes{static_cast<const char*>(code), size};
  if (bytes.starts_with(kBinaryMark)) {
    ++picky.binary_loads;
    bytes.remove_prefix(kBinaryMark.size());
  }
  const dc_status status = cpu->module_load(device, bytes.data(), bytes.size(), module);
  if (status == DC_OK) ++picky.modules;
  return status;
}

dc_status module_kernel(dc_module* module, const char* symbol, dc_kernel** kernel, int64_t* max_group_size) {
  if (picky.kernel_refusals > 0) {
    --picky.kernel_refusals;
    return refuse(DC_BAD_CODE);
  }
  own_error = nullptr;
  return cpu->module_kernel(module, symbol, kernel, max_group_size);
}

void module_release(dc_module* module) {
  --picky.modules;
  cpu->module_release(module);
}

dc_status build(dc_device*, const void* code, size_t size, void (*take)(const void*, size_t, void*), void* user) {
  ++picky.builds;
  if (picky.build_status != DC_OK) return refuse(picky.build_status);
  const std::string binary = std::string{kBinaryMark}.append(static_cast<const char*>(code), size);
  take(binary.data(), binary.size(), user);
  return DC_OK;
}

dc_status foreign_kernel(dc_module* module, const char* symbol, const dc_foreign_parameter* parameters, uint32_t count,
                         dc_kernel** kernel, int64_t* max_group_size) {
  picky.parameters.assign(parameters, parameters + count);
  return module_kernel(module, symbol, kernel, max_group_size);
}

const void* extension(const char* name) {
  static const dc_binary_extension binary{[](dc_device*) { return picky.identity.c_str(); }, build};
  static const dc_foreign_extension foreign{foreign_kernel};
  if (std::string_view{name} == DC_EXTENSION_BINARY && !picky.identity.empty()) return &binary;
  return std::string_view{name} == DC_EXTENSION_FOREIGN ? &foreign : nullptr;
}

}  // namespace

const dc_plugin* dc_get_plugin(uint32_t runtime_version) {
  if (cpu != nullptr) return &table;
  Dl_info self{};
  dladdr(&table, &self);
  const std::string path = self.dli_fname;
  void* library = dlopen((path.substr(0, path.rfind('/')) + "/../plugins/dotcompute-cpu.so").c_str(), RTLD_NOW);
  if (library == nullptr) return nullptr;
  cpu = reinterpret_cast<decltype(&dc_get_plugin)>(dlsym(library, "dc_get_plugin"))(runtime_version);
  table = *cpu;
  table.id = "test.picky";
  table.last_error = [] { return own_error != nullptr ? own_error : cpu->last_error(); };
  table.extension = extension;
  table.module_load = module_load;
  table.module_kernel = module_kernel;
  table.module_release = module_release;
  return &table;
}
