#include "runtime/backend.hpp"

#include <dlfcn.h>

#include <algorithm>
#include <filesystem>

#include "runtime/device_state.hpp"
#include "runtime/installation.hpp"
#include "runtime/services.hpp"

namespace dc::detail {
namespace {

constexpr std::string_view kPrefix = "dotcompute-";

bool is_complete(const dc_plugin& p) {
  const auto all_set = [](auto... members) { return ((members != nullptr) && ...); };
  return p.size >= sizeof(dc_plugin) &&
         all_set(p.format, p.targets, p.last_error, p.extension, p.start, p.device_info, p.device_open, p.device_close,
                 p.memory_available, p.memory_allocate, p.memory_import, p.memory_release, p.module_load,
                 p.module_kernel, p.module_release, p.queue_create, p.queue_release, p.queue_poll, p.queue_wait,
                 p.launch, p.copy, p.fill, p.upload, p.download, p.follow, p.timestamp, p.timestamp_elapsed,
                 p.timestamp_release);
}

}  // namespace

const dc_plugin* Backend::load() {
  if (plugin_ != nullptr || !info_.error.empty()) return plugin_;
  void* library = dlopen(info_.path.c_str(), RTLD_NOW | RTLD_LOCAL);
  if (library == nullptr) {
    info_.error = text("cannot load the plugin: ", dlerror());
    return nullptr;
  }
  const auto entry = reinterpret_cast<decltype(&dc_get_plugin)>(dlsym(library, "dc_get_plugin"));
  const dc_plugin* table = entry != nullptr ? entry(DC_PLUGIN_VERSION) : nullptr;
  if (table == nullptr) {
    info_.error = text("'", info_.path, "' is not a plugin: it gives no table from dc_get_plugin");
  } else if (table->version != DC_PLUGIN_VERSION) {
    info_.error = text("'", info_.path, "' is built for plugin version ", table->version, ", but this runtime needs ",
                       DC_PLUGIN_VERSION);
  } else if (!is_complete(*table)) {
    info_.error = text("'", info_.path, "' leaves part of its dc_plugin table empty");
  } else {
    plugin_ = table;
  }
  return plugin_;
}

const std::vector<std::shared_ptr<DeviceState>>& Backend::devices(const std::shared_ptr<Services>& services) {
  if (!started_) {
    start(services);
    started_ = true;
    if (devices_.empty()) services->log(LogLevel::Info, "back end '", info_.name, "' is not available: ", info_.error);
  }
  return devices_;
}

void Backend::start(const std::shared_ptr<Services>& services) {
  if (load() == nullptr) return;
  std::uint32_t count = 0;
  if (plugin_->start(&count) != DC_OK) {
    info_.error = last_error(*plugin_);
    return;
  }
  std::string failure = "it has no devices";
  for (std::uint32_t index = 0; index < count; ++index) {
    dc_device_info native{};
    if (plugin_->device_info(index, &native) != DC_OK) {
      failure = last_error(*plugin_);
      services->log(LogLevel::Warning, info_.name, ":", index, " is left out: ", failure);
      continue;
    }
    const auto& device =
        devices_.emplace_back(std::make_shared<DeviceState>(services, *plugin_, info_.name, index, native));
    services->log(LogLevel::Info, "found ", device->info.id, ": ", device->info.name);
  }
  info_.device_count = devices_.size();
  if (devices_.empty()) info_.error = failure;
}

std::string own_plugin_folder() { return own_folder() + "/dotcompute/plugins"; }

std::vector<Backend> find_backends(const Services& services) {
  namespace fs = std::filesystem;
  std::vector<std::string> folders = services.options.plugin_paths;
  folders.push_back(own_plugin_folder());

  std::vector<Backend> backends;
  for (const std::string& folder : folders) {
    std::error_code error;
    std::vector<fs::path> files;
    for (fs::directory_iterator entry{fs::absolute(folder, error), error}; !error && entry != fs::directory_iterator{};
         entry.increment(error)) {
      files.push_back(entry->path());
    }
    if (error) services.log(LogLevel::Warning, "cannot read the plugin folder '", folder, "': ", error.message());
    std::ranges::sort(files);
    for (const fs::path& file : files) {
      const std::string stem = file.stem();
      if (file.extension() != ".so" || !stem.starts_with(kPrefix)) continue;
      const std::string name = stem.substr(kPrefix.size());
      if (std::ranges::none_of(backends, [&](const Backend& other) { return other.info().name == name; })) {
        backends.emplace_back(name, file);
      }
    }
  }
  return backends;
}

}  // namespace dc::detail
