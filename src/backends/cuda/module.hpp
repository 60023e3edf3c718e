#pragma once

#include <dotcompute/plugin_extensions.h>

#include <cstdint>
#include <memory>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "cuda/device.hpp"
#include "cuda/launch.hpp"

namespace dc::cuda {

/// PTX, a cubin or a fatbin, loaded on a device.
///
/// The driver caches what it builds from PTX. Only its linker would hand us that cubin, and the linker builds
/// relocatable code, which takes up to four times the registers. So this back end has no binary-1 extension.
class Module {
 public:
  Module(Device& device, std::string_view code);
  Module(const Module&) = delete;
  Module& operator=(const Module&) = delete;
  ~Module();

  /// `max_group_size` depends on the registers that the kernel needs.
  dc_kernel* kernel(const char* symbol, std::int64_t& max_group_size);
  dc_kernel* foreign_kernel(const char* symbol, std::span<const dc_foreign_parameter> parameters,
                            std::int64_t& max_group_size);

 private:
  /// Needs the context and the gate: under lazy loading it is here that the code reaches the GPU.
  std::unique_ptr<dc_kernel> find(const char* symbol, std::int64_t& max_group_size) const;

  Device& device_;
  LibraryHandle library_ = nullptr;  ///< If there is one, it owns the next.
  ModuleHandle handle_ = nullptr;
  std::vector<std::unique_ptr<dc_kernel>> kernels_;  ///< Under the gate.
};

}  // namespace dc::cuda
