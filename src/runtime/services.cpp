#include "runtime/services.hpp"

#include "runtime/module_state.hpp"

namespace dc::detail {

Services::Services(Options settings)
    : options(std::move(settings)), log(options.log_level), compiler(options.compiler, options.compile_timeout) {}

const std::shared_ptr<ModuleState>& Services::embedded(const EmbeddedBundle& bundle) {
  fork_guard.check();
  auto& bucket = embedded_[reinterpret_cast<std::uintptr_t>(&bundle) % embedded_.size()];
  if (const auto* known = bucket.find(&bundle)) return *known;
  const std::lock_guard lock{mutex_};
  if (const auto* known = bucket.find(&bundle)) return *known;
  return bucket.add(&bundle, std::make_shared<ModuleState>(std::string_view{bundle.bytes, bundle.size}));
}

}  // namespace dc::detail
