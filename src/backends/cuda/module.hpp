#pragma once

#include <cstdint>
#include <string_view>

#include "cuda/device.hpp"

namespace dc::cuda {

/// PTX, built for a device by its driver.
class Module {
 public:
  Module(Device& device, std::string_view ptx);
  Module(const Module&) = delete;
  Module& operator=(const Module&) = delete;
  ~Module();

  /// `max_group_size` depends on the registers that the kernel needs.
  Function function(const char* symbol, std::int64_t& max_group_size) const;

 private:
  Device& device_;
  ModuleHandle handle_ = nullptr;
};

}  // namespace dc::cuda
