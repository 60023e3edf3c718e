/// The way between public handles and what they refer to.
#pragma once

#include <dotcompute/buffer.hpp>
#include <dotcompute/event.hpp>
#include <dotcompute/module.hpp>
#include <dotcompute/queue.hpp>

#include <string>
#include <string_view>
#include <utility>

#include "runtime/library_support.hpp"
#include "runtime/memory/range_set.hpp"

namespace dc::detail {

class Services;

struct Internals {
  template <class Public, class... Parts>
  static Public make(Parts&&... parts) {
    return Public{std::forward<Parts>(parts)...};
  }

  static Event event(std::shared_ptr<QueueState> queue, std::uint64_t sequence,
                     std::shared_ptr<const Timing> timing = nullptr) {
    Event event;
    event.timing_ = std::move(timing);
    event.queue_ = std::move(queue);
    event.sequence_ = sequence;
    return event;
  }

  /// For the nodes of a graph from `first` up to `end`.
  static Event recorded(std::uint64_t graph, std::uint32_t first, std::uint32_t end) {
    Event event;
    event.graph_ = graph;
    event.first_node_ = first;
    event.sequence_ = end;
    return event;
  }

  static void mark_as_launch(Event& event) { event.is_launch_ = true; }

  static auto& state(const Device& device) { return *device.state_; }
  static auto& state(const Recorder& recorder) { return *recorder.state_; }
  static QueueState* queue(const Event& event) { return event.queue_.get(); }
  static std::uint64_t sequence(const Event& event) { return event.sequence_; }
  static std::uint64_t graph(const Event& event) { return event.graph_; }
  static std::uint32_t first_node(const Event& event) { return event.first_node_; }
  static const Timing* timing(const Event& event) { return event.timing_.get(); }
  static const std::shared_ptr<ModuleState>& module(const Kernel& kernel) { return kernel.module_; }
  static std::uint32_t index(const Kernel& kernel) { return kernel.index_; }
};

inline Range range_of(const Region& region) { return {region.offset, region.offset + region.size}; }

/// Throws `ArgumentError` if the count is negative, or the bytes are too many to count.
std::size_t byte_count(std::string_view operation, Index count, std::size_t element_size);

/// All of a new buffer: one that has no memory yet, one with a copy of the bytes, and one that wraps them.
Region new_region(const Services& services, Index count, std::size_t element_size, bool zeroed);
Region copied_region(const Services& services, std::span<const std::byte> bytes);
Region borrowed_region(std::span<const std::byte> bytes);

}  // namespace dc::detail
