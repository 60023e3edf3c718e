#include <dotcompute/error.hpp>
#include <dotcompute/module.hpp>

#include "runtime/cache/turns.hpp"
#include "runtime/device_state.hpp"
#include "runtime/group_size.hpp"
#include "runtime/internals.hpp"
#include "runtime/module_state.hpp"
#include "runtime/registry.hpp"
#include "runtime/text.hpp"

namespace dc {

using detail::Internals;
using detail::text;

const Signature& Kernel::signature() const { return module_->kernel(index_).signature; }

Module Kernel::module() const { return Internals::make<Module>(module_); }

KernelBuild Kernel::build(const Device& device, const std::stop_token& stop) const {
  if (stop.stop_requested()) detail::throw_cancelled(name());
  detail::DeviceState& state = Internals::state(device);
  detail::check_backend(signature(), state);
  return module_->load(index_, state, state.driver().get(), stop).build;
}

const std::string& Module::name() const { return state_->name(); }

const std::string& Module::log() const { return state_->log(); }

std::vector<Kernel> Module::kernels() const {
  std::vector<Kernel> all;
  all.reserve(state_->kernel_count());
  for (std::uint32_t i = 0; i < state_->kernel_count(); ++i) all.push_back(Internals::make<Kernel>(state_, i));
  return all;
}

Kernel Module::kernel(std::string_view name) const {
  for (std::uint32_t i = 0; i < state_->kernel_count(); ++i) {
    if (state_->kernel(i).signature.name == name) return Internals::make<Kernel>(state_, i);
  }

  std::vector<std::string> all;
  std::vector<std::string> matching;
  std::uint32_t index = 0;
  for (std::uint32_t i = 0; i < state_->kernel_count(); ++i) {
    if (detail::is_tail_of(name, all.emplace_back(state_->kernel(i).signature.name))) {
      matching.push_back(all.back());
      index = i;
    }
  }
  if (matching.size() == 1) return Internals::make<Kernel>(state_, index);
  if (matching.empty()) {
    throw ArgumentError{text("'", this->name(), "' has no kernel '", name, "'; it has ", detail::listed(all))};
  }
  throw ArgumentError{
      text("'", this->name(), "' has several kernels named '", name, "'; ask for one of ", detail::listed(matching))};
}

}  // namespace dc
