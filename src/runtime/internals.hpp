/// The way between public handles and what they refer to.
#pragma once

#include <dotcompute/buffer.hpp>
#include <dotcompute/event.hpp>
#include <dotcompute/module.hpp>
#include <dotcompute/queue.hpp>

#include <string>
#include <string_view>
#include <utility>

#include "runtime/range_set.hpp"

namespace dc::detail {

struct Internals {
  template <class Public, class... Parts>
  static Public make(Parts&&... parts) {
    return Public{std::forward<Parts>(parts)...};
  }

  static Event event(std::shared_ptr<QueueState> queue, std::uint64_t sequence) {
    Event event;
    event.queue_ = std::move(queue);
    event.sequence_ = sequence;
    return event;
  }

  static auto& state(const Device& device) { return *device.state_; }
  static auto& state(const Recorder& recorder) { return *recorder.state_; }
  static QueueState* queue(const Event& event) { return event.queue_.get(); }
  static std::uint64_t sequence(const Event& event) { return event.sequence_; }
  static const std::shared_ptr<ModuleState>& module(const Kernel& kernel) { return kernel.module_; }
  static std::uint32_t index(const Kernel& kernel) { return kernel.index_; }
};

inline Range range_of(const Region& region) { return {region.offset, region.offset + region.size}; }

/// The buffer's name in quotes, or `unnamed`.
std::string label(const Region& region, std::string_view unnamed);

}  // namespace dc::detail
