#include "support/discrete.hpp"

#include <dotcompute/plugin.h>

#include <dlfcn.h>

#include "support/device_test.hpp"

namespace dc::test {

DiscreteCounters discrete_counters() {
  const std::string file = options().plugin_paths.front() + "/dotcompute-discrete.so";
  void* library = dlopen(file.c_str(), RTLD_NOW);
  if (library == nullptr) throw std::runtime_error{dlerror()};
  const auto entry = reinterpret_cast<decltype(&dc_get_plugin)>(dlsym(library, "dc_get_plugin"));
  return *static_cast<const DiscreteCounters*>(entry(DC_PLUGIN_VERSION)->extension("test-counters"));
}

}  // namespace dc::test
