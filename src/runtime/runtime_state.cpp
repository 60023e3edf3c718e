#include "runtime/runtime_state.hpp"

#include <dotcompute/error.hpp>

#include <algorithm>

#include "runtime/device_state.hpp"
#include "runtime/environment.hpp"
#include "runtime/targets.hpp"

namespace dc::detail {
namespace {

std::uint32_t rank(const std::shared_ptr<DeviceState>& device) { return device->native.rank; }

}  // namespace

RuntimeState::RuntimeState(Options options)
    : services(std::make_shared<Services>(with_environment(std::move(options)))), backends_(find_backends(*services)) {
  if (!services->options.targets.empty()) check_target_names();
}

std::unique_lock<std::mutex> RuntimeState::lock() {
  services->fork_guard.check();
  return std::unique_lock{mutex_};
}

/// A plugin's table lists its targets for all machines, so a typo shows without starting any driver.
void RuntimeState::check_target_names() {
  std::vector<std::string> known;
  bool all_loaded = true;
  for (Backend& backend : backends_) {
    const dc_plugin* plugin = backend.load();
    all_loaded = all_loaded && plugin != nullptr;
    for (std::string& target : target_list(plugin != nullptr ? plugin->targets : nullptr)) {
      if (std::ranges::find(known, target) == known.end()) known.push_back(std::move(target));
    }
  }
  for (const std::string& name : services->options.targets) {
    if (!matching_targets(known, {&name, 1}).empty()) continue;
    const std::string message =
        text("no back end has a target '", name, "', which DOTCOMPUTE_TARGETS or Options::targets names; they have ",
             listed(known));
    if (all_loaded) throw ArgumentError{message};
    services->log(LogComponent::Device, LogLevel::Warning, message);
  }
}

RuntimeState::Devices RuntimeState::start_all() {
  Devices all;
  for (Backend& backend : backends_) {
    for (const auto& device : backend.devices(services)) {
      all.insert(std::ranges::upper_bound(all, rank(device), std::greater{}, rank), device);
    }
  }
  return all;
}

RuntimeState::Devices RuntimeState::devices() {
  const auto held = lock();
  return start_all();
}

std::vector<BackendInfo> RuntimeState::backends() {
  const auto held = lock();
  start_all();
  std::vector<BackendInfo> all;
  std::ranges::transform(backends_, std::back_inserter(all), &Backend::info);
  return all;
}

std::shared_ptr<DeviceState> RuntimeState::device(std::string_view spec) {
  const auto held = lock();
  std::shared_ptr<DeviceState> found = find_device(spec);
  found->check_targets();
  return found;
}

std::shared_ptr<DeviceState> RuntimeState::find_device(std::string_view spec) {
  if (spec.empty()) spec = services->options.device;
  if (spec.empty()) {
    if (const Devices all = start_all(); !all.empty()) return all.front();
    std::vector<std::string> reasons;
    std::ranges::transform(backends_, std::back_inserter(reasons), [](const Backend& backend) {
      return text(backend.info().name, " (", backend.info().error, ")");
    });
    refuse(spec, reasons.empty() ? text("there is no plugin in '", own_plugin_folder(), "'")
                                 : text("every back end failed: ", listed(reasons)));
  }

  const std::string_view name = spec.substr(0, spec.find(':'));
  const auto backend = std::ranges::find_if(backends_, [&](const Backend& each) { return each.info().name == name; });
  if (backend == backends_.end()) refuse(spec, text("there is no back end named '", name, "'"));
  const Devices& devices = backend->devices(services);
  if (devices.empty()) refuse(spec, backend->info().error);
  if (name == spec) return *std::ranges::max_element(devices, {}, rank);
  const auto device = std::ranges::find_if(devices, [&](const auto& each) { return each->info.id == spec; });
  if (device == devices.end()) refuse(spec, text("back end '", name, "' has ", counted(devices.size(), "device")));
  return *device;
}

void RuntimeState::refuse(std::string_view spec, const std::string& reason) {
  std::vector<std::string> ids;
  for (const auto& device : start_all()) ids.push_back(device->info.id);
  const std::string wanted = spec.empty() ? "no device" : text("no device '", spec, "'");
  throw DeviceNotFoundError{text(wanted, ": ", reason, "; available devices: ", listed(ids)), std::string{spec}, ids};
}

}  // namespace dc::detail
