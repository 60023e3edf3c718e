#include "runtime/module_state.hpp"

#include <dotcompute/error.hpp>

#include <algorithm>

#include "runtime/device_state.hpp"
#include "runtime/services.hpp"

namespace dc::detail {
namespace {

bundle::Bundle parse(std::string_view bytes) {
  try {
    return bundle::read_bundle(bytes);
  } catch (const bundle::FormatError& error) {
    throw ArgumentError{text("load: ", error.what())};
  }
}

const bundle::Entry* find_entry(const bundle::Image& image, const std::string& kernel) {
  const auto entry = std::ranges::find(image.entries, kernel, &bundle::Entry::kernel);
  return entry != image.entries.end() ? &*entry : nullptr;
}

bool is_checked(const DeviceState& device) { return device.services->options.check; }

}  // namespace

ModuleState::ModuleState(std::string_view bytes, std::string warnings)
    : bundle_(parse(bytes)), log_(std::move(warnings)), loaded_(bundle_.kernels.size()) {
  std::ranges::move(bundle_.images, std::back_inserter(images_));
  bundle_.images.clear();
}

const LoadedKernel& ModuleState::load_first(std::uint32_t index, DeviceState& device) {
  device.check_targets();
  const std::shared_ptr<Driver> driver = device.driver();
  const std::string& name = kernel(index).signature.name;
  const std::lock_guard lock{mutex_};
  if (const LoadedKernel* loaded = loaded_[index].find(driver.get())) return *loaded;

  if (best_image(name, device) == nullptr) lower(name, device);
  const bundle::Image* image = best_image(name, device);
  if (image == nullptr) {
    throw CompilationError{
        text("the compiler made no '", device.plugin.format, "' code of kernel '", name, "' for ", device.info.id)};
  }
  const bundle::Entry& entry = *find_entry(*image, name);

  dc_kernel* handle = nullptr;
  Index max_group_size = 0;
  const dc_status status =
      device.plugin.module_kernel(load_image(*image, driver), entry.symbol.c_str(), &handle, &max_group_size);
  if (status != DC_OK) driver->fail(status, text("load kernel '", name, "'"));

  const Log& log = device.services->log;
  log(LogComponent::Kernel, LogLevel::Debug, "loaded '", name, "' on ", device.info.id, " as ", image->target,
      ", width ", entry.width);
  if (!entry.remark.empty())
    log(LogComponent::Kernel, LogLevel::Warning, "'", name, "' is not vectorised: ", entry.remark);
  max_group_size = std::min(max_group_size, device.info.max_group_size);
  return loaded_[index].add(driver.get(), {handle,
                                           {image->target, entry.width, entry.remark, max_group_size},
                                           is_checked(device) ? &entry.checks : nullptr});
}

const bundle::Image* ModuleState::best_image(const std::string& kernel, const DeviceState& device) const {
  for (const std::string& target : device.info.targets) {
    for (const bundle::Image& image : is_checked(device) ? checked_images_ : images_) {
      if (image.target == target && image.format == device.plugin.format && find_entry(image, kernel) != nullptr) {
        return &image;
      }
    }
  }
  return nullptr;
}

void ModuleState::lower(const std::string& kernel, DeviceState& device) {
  if (device.info.targets.empty()) throw DeviceError{text(device.info.id, " lists no target to build kernels for")};
  const std::string& target = device.info.targets.front();
  device.services->log(LogComponent::Compiler, LogLevel::Debug, "building '", kernel, "' for ", target);

  bundle::Request request;
  request.action = bundle::Request::Action::Lower;
  request.input = bundle::write_bundle(bundle_);
  request.options.name = bundle_.name;
  request.options.optimization = bundle_.optimization;
  request.options.debug_info = bundle_.debug_info;
  request.options.fast_math = bundle_.fast_math;
  request.options.targets = {target};
  request.kernel = kernel;
  request.checked = is_checked(device);

  bundle::Reply reply;
  try {
    reply = device.services->compiler.send(std::move(request));
  } catch (const CompilationError& error) {
    if (is_checked(device)) {
      throw CompilationError{text("checked mode needs the compiler, to build kernel '", kernel, "': ", error.what())};
    }
    throw CompilationError{
        text("kernel '", kernel, "' has no ready code for ", target, " and needs the compiler: ", error.what())};
  }
  if (!reply.succeeded) throw CompilationError{text("cannot build kernel '", kernel, "' for ", target), reply.log};
  bundle::Bundle lowered = parse(reply.output);
  std::ranges::move(lowered.images, std::back_inserter(is_checked(device) ? checked_images_ : images_));
}

dc_module* ModuleState::load_image(const bundle::Image& image, const std::shared_ptr<Driver>& driver) {
  for (const LoadedImage& loaded : loaded_images_) {
    if (loaded.image == &image && loaded.module.get_deleter().driver == driver) return loaded.module.get();
  }
  dc_module* module = nullptr;
  const dc_status status = driver->plugin.module_load(driver->device(), image.code.data(), image.code.size(), &module);
  if (status != DC_OK) driver->fail(status, text("load the ", image.target, " code of '", bundle_.name, "'"));
  loaded_images_.push_back({&image, {module, Release{driver}}});
  return module;
}

}  // namespace dc::detail
