#include "cuda/module.hpp"

#include <string>

#include "common/status.hpp"

namespace dc::cuda {

Module::Module(Device& device, std::string_view ptx) : device_(device) {
  const std::string terminated{ptx};
  char log[1536] = {};
  int options[] = {kJitErrorLogBuffer, kJitErrorLogBufferSize};
  void* values[] = {log, reinterpret_cast<void*>(sizeof log - 1)};

  const InContext current{device_};
  const auto held = device_.gate();
  try {
    check(driver.cuModuleLoadDataEx(&handle_, terminated.c_str(), 2, options, values), "cuModuleLoadDataEx");
  } catch (const backend::Failure& failure) {
    if (log[0] == '\0') throw;
    throw backend::Failure{std::string{failure.what()} + "\n" + log, failure.status()};
  }
}

Module::~Module() {
  const InContext current{device_};
  const auto held = device_.gate();
  driver.cuModuleUnload(handle_);
}

Function Module::function(const char* symbol, std::int64_t& max_group_size) const {
  // Under lazy loading it is here that the code reaches the GPU.
  const InContext current{device_};
  const auto held = device_.gate();
  Function function = nullptr;
  check(driver.cuModuleGetFunction(&function, handle_, symbol), "cuModuleGetFunction");
  int threads = 0;
  check(driver.cuFuncGetAttribute(&threads, kFunctionMaxThreadsPerBlock, function), "cuFuncGetAttribute");
  max_group_size = threads;
  return function;
}

}  // namespace dc::cuda
