#include "support/discrete.hpp"

#include <dlfcn.h>

#include "support/device_test.hpp"

namespace dc::test {
namespace {

const DiscreteControls& controls() {
  static const void* const table = [] {
    const std::string file = installation() / "lib/dotcompute/test-plugins/dotcompute-discrete.so";
    void* library = dlopen(file.c_str(), RTLD_NOW);
    if (library == nullptr) throw std::runtime_error{dlerror()};
    const auto entry = reinterpret_cast<decltype(&dc_get_plugin)>(dlsym(library, "dc_get_plugin"));
    return entry(DC_PLUGIN_VERSION)->extension("test-controls");
  }();
  return *static_cast<const DiscreteControls*>(table);
}

}  // namespace

DiscreteCounters discrete_counters() { return controls().counters(); }

WithDiscrete::WithDiscrete(DiscreteSettings settings) : other_(std::move(settings)) { controls().exchange(other_); }

WithDiscrete::~WithDiscrete() { controls().exchange(other_); }

DiscreteSettings failing(std::string_view call, dc_status status, int times) {
  return {.intercept = [=](std::string_view made) mutable { return made == call && times-- > 0 ? status : DC_OK; }};
}

}  // namespace dc::test
