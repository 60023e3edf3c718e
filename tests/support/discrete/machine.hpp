/// The objects of the discrete plugin, and the gate that all its calls pass.
#pragma once

#include <dotcompute/plugin_extensions.h>

#include <algorithm>
#include <deque>
#include <functional>
#include <memory>
#include <mutex>
#include <string_view>
#include <vector>

#include "common/status.hpp"
#include "support/discrete.hpp"

namespace dc::discrete {

/// All under `mutex`.
extern std::mutex mutex;
extern test::DiscreteCounters counters;
extern test::DiscreteSettings settings;

/// Aborts, since the runtime would recover from a failed call.
void require(bool promise, const char* what);

struct alignas(64) Line {
  std::byte bytes[64];
};

struct Stream {
  std::deque<std::function<void()>> commands;
  std::uint64_t done = 0;
  double clock = 0;

  void run_up_to(std::uint64_t sequence);
};

/// Something that the runtime must release before it closes the device.
struct Object {
  explicit Object(dc_device* owner);
  Object(const Object&) = delete;
  Object& operator=(const Object&) = delete;
  ~Object();

  dc_device* const device;
};

}  // namespace dc::discrete

struct dc_device {
  std::uint32_t index;
  std::uint64_t memory_bytes;
  std::uint64_t allocated = 0;
  std::uint64_t objects = 0;
  bool is_lost = false;
  std::vector<const dc_allocation*> pins{};
  std::deque<dc_fault> faults{};

  bool has_pinned(const void* host) const;
};
struct dc_allocation : dc::discrete::Object {
  dc_allocation(dc_device* owner, std::shared_ptr<std::byte> memory, std::uint64_t bytes)
      : Object(owner), data(std::move(memory)), size(bytes) {}

  std::shared_ptr<std::byte> data;
  std::uint64_t size;
  std::uint64_t charged = 0;
};
struct dc_queue : dc::discrete::Object {
  using Object::Object;

  std::shared_ptr<dc::discrete::Stream> stream = std::make_shared<dc::discrete::Stream>();
};

namespace dc::discrete {

/// A binding that is checked when it is given, and again when it is used.
class Bytes {
 public:
  Bytes(const dc_device* device, const dc_binding& binding);

  std::size_t size() const { return size_; }
  std::byte* data() const;

 private:
  std::weak_ptr<std::byte> memory_;
  std::uint64_t offset_;
  std::uint64_t size_;
};

/// Returns the milliseconds that it takes on the device's clock.
using Work = std::function<double()>;
Work launch_of(const dc_device* device, const dc_launch& launch);
Work copy_of(const dc_device* device, const dc_binding& from, const dc_binding& to);
Work fill_of(const dc_device* device, const dc_binding& to, const void* pattern, std::size_t size);

extern const dc_graph_extension kGraphs;

std::shared_ptr<std::byte> garbage(std::uint64_t bytes);
void enqueue(dc_queue* queue, std::uint64_t sequence, std::function<void()> command);
const void* find_extension(std::string_view name);

/// What the settings, or an earlier loss of the device, make of a call. `device` may be null.
dc_status verdict(std::string_view call, dc_device* device, bool is_command);

template <std::size_t Length>
struct Name {
  constexpr Name(const char (&given)[Length]) { std::copy_n(given, Length, letters); }
  char letters[Length]{};
};

/// `gated<"name", f>` is `f` as an entry of a table.
template <Name Call, auto Function, class First, class... Rest>
dc_status gated(First first, Rest... rest) noexcept {
  const std::lock_guard lock{mutex};
  dc_device* device = nullptr;
  if constexpr (std::is_same_v<First, dc_device*>) device = first;
  if constexpr (std::is_convertible_v<First, Object*>) device = first->device;
  const dc_status status = verdict(Call.letters, device, std::is_same_v<First, dc_queue*>);
  if (status != DC_OK && status != DC_INTERRUPTED) return status;
  const dc_status own = backend::guarded<Function>(first, rest...);
  return own != DC_OK ? own : status;
}

}  // namespace dc::discrete
