#pragma once

#include <dotcompute/plugin.h>
#include <dotcompute/module.hpp>

#include <list>
#include <memory>
#include <mutex>
#include <string>
#include <string_view>
#include <vector>

#include "bundle/bundle.hpp"
#include "runtime/append_only_map.hpp"
#include "runtime/driver.hpp"

namespace dc::detail {

class DeviceState;

struct LoadedKernel {
  dc_kernel* handle;
  KernelBuild build;
  const bundle::Checks* checks;  ///< Null unless it is a checked build.
};

/// What a `Module` refers to: a bundle, and its code on each device that has needed it.
class ModuleState {
 public:
  /// Throws `ArgumentError` if the bytes are not a bundle.
  explicit ModuleState(std::string_view bytes, std::string warnings = {});

  const std::string& name() const { return bundle_.name; }
  const std::string& log() const { return log_; }
  std::uint32_t kernel_count() const { return bundle_.kernels.size(); }
  const bundle::Kernel& kernel(std::uint32_t index) const { return bundle_.kernels.at(index); }

  /// The kernel on a device, whose open driver is `driver`. The first call takes the best ready code, or else asks the
  /// compiler; later ones take no lock.
  const LoadedKernel& load(std::uint32_t index, DeviceState& device, const Driver* driver,
                           const std::stop_token& /*stop*/ = {}) {
    const LoadedKernel* loaded = loaded_[index].find(driver);
    return loaded != nullptr ? *loaded : load_first(index, device);
  }

 private:
  struct LoadedImage {
    const bundle::Image* image;
    Owned<dc_module> module;
  };

  const LoadedKernel& load_first(std::uint32_t index, DeviceState& device);
  const bundle::Image* best_image(const std::string& kernel, const DeviceState& device) const;
  void lower(const std::string& kernel, DeviceState& device);
  dc_module* load_image(const bundle::Image& image, const std::shared_ptr<Driver>& driver);

  bundle::Bundle bundle_;  ///< Without its images.
  std::string log_;
  std::vector<AppendOnlyMap<LoadedKernel>> loaded_;  ///< For each kernel, by driver.

  std::mutex mutex_;  ///< Over additions to `loaded_`, and the members below.
  std::list<bundle::Image> images_;
  std::list<bundle::Image> checked_images_;
  std::vector<LoadedImage> loaded_images_;
};

}  // namespace dc::detail
