/// What a `Profiler` has measured.
#pragma once

#include <dotcompute/detail/api.hpp>
#include <dotcompute/event.hpp>
#include <dotcompute/instrument.hpp>
#include <dotcompute/module.hpp>
#include <dotcompute/ring_status.hpp>

#include <cstdint>
#include <memory>
#include <optional>
#include <string>
#include <vector>

namespace dc {
namespace detail::telemetry {
struct Timeline;
}  // namespace detail::telemetry

/// Of something that was timed at least once. The percentiles are within 1%, and the rest is exact.
struct TimeSummary {
  std::uint64_t count = 0;
  Milliseconds total{}, min{}, p50{}, p90{}, p99{}, max{};

  Milliseconds mean() const { return total / static_cast<double>(count); }
};

/// Commands that a device has taken. A rate is over those that it has timed.
struct CommandProfile {
  std::string name;
  std::string device;
  std::uint64_t count = 0;
  std::uint64_t bytes = 0;
  std::optional<TimeSummary> host_time;  ///< In the calls that enqueued them.
  std::optional<TimeSummary> device_time;
  std::optional<double> bytes_per_second;
};

/// Its bytes are those of its buffer arguments, each counted once, whatever the kernel reads or writes of them.
struct KernelProfile : CommandProfile {
  std::uint64_t items = 0;
  std::optional<double> items_per_second;
  std::optional<KernelBuild> build;  ///< Absent for the work of a vendor's library.
  /// `bytes_per_second` as a share of the device's peak, if it tells that. Caches can take it above 1.
  std::optional<double> bandwidth_utilization{};
};

/// Its name is the buffer's, and empty for all that have none.
struct TransferProfile : CommandProfile {
  std::string direction;  ///< "to_device", "to_host", "peer", "copy", "fill" or "prefetch"
};

struct MemoryProfile {
  std::string device;  ///< Or "host".
  std::uint64_t allocations = 0;
  std::uint64_t from_pool = 0;
  std::uint64_t bytes = 0;
  std::uint64_t peak_bytes = 0;  ///< The most that a pool had handed out.
  Milliseconds time{};           ///< Of the allocations that did not come from the pool.
};

struct CompileProfile {
  std::string name;     ///< Of a source or a kernel.
  std::string product;  ///< "source", "kernel", "driver", "load", "analysis", "fusion", "variant" or "tuning"
  std::uint64_t compiles = 0;
  std::uint64_t failures = 0;  ///< Among those.
  std::uint64_t memory_hits = 0;
  std::uint64_t disk_hits = 0;
  Milliseconds time{};
};

/// A scope, a pipeline, a stage, a graph or one of its steps, at one place in the tree that they form.
struct RegionProfile {
  Activity::Kind kind = Activity::Kind::Scope;
  std::string name;
  std::uint32_t depth = 0;               ///< It is a part of the last one before it whose depth is less.
  std::optional<TimeSummary> host_time;  ///< Absent if it has not ended yet.
  std::uint64_t failures = 0;
  /// Of the commands given in it or in its parts, whenever they ran. A recorded stage has its share of its graph's
  /// time.
  std::uint64_t launches = 0;
  std::optional<Milliseconds> device_time;
};

/// What the ring kernels of one name did meanwhile. The depth is their latest.
struct RingProfile : InboxStatus {
  std::string name;
  std::string device;
  std::uint64_t processed = 0;
  std::uint64_t sent = 0;
  std::uint64_t errors = 0;
  std::optional<Milliseconds> mean_latency;
};

/// Failures of a device or a kernel, or steps of recovery.
struct IncidentProfile {
  Activity::Kind kind = Activity::Kind::Failure;
  std::string type;  ///< As `Activity::detail`.
  std::string device;
  std::uint64_t count = 0;
  std::string last_message;
};

struct Advice {
  enum class Kind : std::uint8_t { BouncingBuffer, ScalarKernel, Gathers, RepeatedCompiles, SmallLaunches };

  Kind kind = Kind::BouncingBuffer;
  std::string subject;  ///< The name of the buffer, the kernel or the source.
  std::string message;
  Milliseconds time{};  ///< That went into what it is about.
};

/// Each list has the longest first, apart from the regions, rings and incidents.
struct DC_API Profile {
  std::string name;
  Milliseconds duration{};
  std::vector<KernelProfile> kernels;
  std::vector<TransferProfile> transfers;
  std::vector<MemoryProfile> memories;
  std::vector<CompileProfile> compiles;
  std::vector<RegionProfile> regions;
  std::vector<RingProfile> rings;
  std::vector<IncidentProfile> incidents;
  std::optional<TimeSummary> waits;  ///< Of the host, for devices.
  std::vector<Advice> advice;
  std::shared_ptr<const detail::telemetry::Timeline> timeline;  ///< For the library's own use.

  /// Tables for a terminal.
  std::string report() const;
  std::string to_json() const;
  /// The timeline in Chrome's trace format, for Perfetto.
  std::string to_trace() const;
};

}  // namespace dc
