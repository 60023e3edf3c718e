#include "support/discrete.hpp"

#include <dotcompute/plugin.h>

#include <dlfcn.h>

#include "support/device_test.hpp"

namespace dc::test {
namespace {

void* extension(const char* name) {
  const std::string file = options().plugin_paths.front() + "/dotcompute-discrete.so";
  void* library = dlopen(file.c_str(), RTLD_NOW);
  if (library == nullptr) throw std::runtime_error{dlerror()};
  const auto entry = reinterpret_cast<decltype(&dc_get_plugin)>(dlsym(library, "dc_get_plugin"));
  return const_cast<void*>(entry(DC_PLUGIN_VERSION)->extension(name));
}

}  // namespace

DiscreteCounters discrete_counters() { return *static_cast<DiscreteCounters*>(extension("test-counters")); }

OnDiscreteWait::OnDiscreteWait(std::function<void()> action)
    : hook_(*static_cast<std::function<void()>*>(extension("test-wait-hook"))) {
  hook_ = std::move(action);
}

OnDiscreteWait::~OnDiscreteWait() { hook_ = nullptr; }

}  // namespace dc::test
