#include <dotcompute/ring.hpp>

#include "ring/system.hpp"
#include "runtime/device_state.hpp"
#include "runtime/group_size.hpp"
#include "runtime/internals.hpp"
#include "runtime/registry.hpp"

namespace dc {

using detail::ring::Topology;

void RingKernel::activate() const { port_.system->set_mode(port_.index, detail::ring::kActive); }

void RingKernel::deactivate() const { port_.system->set_mode(port_.index, detail::ring::kInactive); }

void RingKernel::terminate() const { port_.system->set_mode(port_.index, detail::ring::kTerminated); }

RingStatus RingKernel::status() const { return port_.system->status().kernels[port_.index]; }

std::size_t RingKernel::lanes() const { return port_.system->lanes(port_.index); }

void RingKernel::read_states(const detail::MessageType& type, void* states) const {
  port_.system->read_states(port_.index, type, states);
}

RingSystem::RingSystem(const Device& device, RingSystemOptions options)
    : system_(detail::ring::System::create(detail::Internals::state(device).shared_from_this(), std::move(options))) {}

RingKernel RingSystem::launch_list(std::string_view name, const detail::KernelChoice& kernel,
                                   const RingOptions& options, std::span<const Argument> arguments) const {
  const Kernel found = detail::find_kernel(*system_->device()->services, kernel);
  detail::check_backend(found.signature(), *system_->device());
  const auto add = [&](Topology& topology) { return topology.launch(name, found, options, arguments); };
  return RingKernel{{system_, system_->shape("launch", add)}};
}

RingKernel RingSystem::kernel(std::string_view name) const { return RingKernel{{system_, system_->find(name)}}; }

void RingSystem::topic(std::string_view name) const {
  system_->shape("topic", [&](Topology& topology) { topology.add_topic(name); });
}

void RingSystem::connect(std::string_view from, std::string_view to) const {
  system_->shape("connect", [&](Topology& topology) { topology.connect(from, to); });
}

void RingSystem::barrier(const std::vector<std::string>& members) const {
  system_->shape("barrier", [&](Topology& topology) { topology.join_barriers(members); });
}

detail::RingPort RingSystem::open_sender(std::string_view kernel, const detail::MessageType& type) const {
  return {system_, system_->add_sender(kernel, type)};
}

detail::RingPort RingSystem::open_receiver(std::string_view from, const detail::MessageType& type,
                                           const ReceiverOptions& options) const {
  const auto add = [&](Topology& topology) { return topology.add_receiver(from, type, options); };
  return {system_, system_->shape("receiver", add)};
}

void RingSystem::activate() const { system_->set_mode(std::nullopt, detail::ring::kActive); }

void RingSystem::deactivate() const { system_->set_mode(std::nullopt, detail::ring::kInactive); }

void RingSystem::drain(std::optional<Timeout> timeout) const { system_->drain(timeout); }

void RingSystem::terminate() const { system_->terminate(); }

RingSystemStatus RingSystem::status() const { return system_->status(); }

}  // namespace dc
