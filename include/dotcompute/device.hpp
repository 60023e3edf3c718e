#pragma once

#include <dotcompute/api.hpp>
#include <dotcompute/kernel/context.hpp>

#include <cstdint>
#include <memory>
#include <string>
#include <string_view>
#include <vector>

namespace dc {
namespace detail {
class DeviceState;
struct Internals;
}  // namespace detail

class Queue;

enum class DeviceKind : std::uint8_t { Cpu, Gpu, Other };

/// "cpu", "gpu" or "other".
constexpr std::string_view to_string(DeviceKind kind) {
  constexpr std::string_view kNames[] = {"cpu", "gpu", "other"};
  return kNames[static_cast<int>(kind)];
}

struct DeviceInfo {
  std::string id;       ///< What `Runtime::device` takes: "cpu:0", "cuda:1".
  std::string backend;  ///< "cpu", "cuda"
  std::string name;     ///< The product's.
  std::string vendor;
  std::string driver;  ///< Its name and version.
  DeviceKind kind = DeviceKind::Other;
  std::uint32_t compute_units = 0;  ///< Threads of a CPU, multiprocessors of a GPU.
  std::uint64_t memory_bytes = 0;
  bool shares_host_memory = false;     ///< If so, buffers reach it without copies.
  Index max_group_size = 0;            ///< Items in a group. A kernel's own limit may be lower.
  Index3 max_group_extent;             ///< The same, along each axis.
  std::uint64_t max_shared_bytes = 0;  ///< Of one group: `DC_SHARED` and `dc::shared` together.
  /// The architectures whose code it will run, best first, as `Options::targets` leaves them.
  std::vector<std::string> targets;
};

/// A processor that runs kernels. Copies refer to the same device.
class DC_API Device {
 public:
  Device(const Device&) = default;
  Device& operator=(const Device&) = default;

  const DeviceInfo& info() const;
  /// Bytes that could be allocated now.
  std::uint64_t available_memory() const;
  /// A new queue, whose work may overlap that of the others. Declared in <dotcompute/queue.hpp>.
  Queue queue() const;

  bool operator==(const Device&) const = default;

 private:
  friend struct detail::Internals;
  explicit Device(std::shared_ptr<detail::DeviceState> state) : state_(std::move(state)) {}

  std::shared_ptr<detail::DeviceState> state_;
};

}  // namespace dc
