#include "telemetry/metrics/gauges.hpp"

#include <dotcompute/device.hpp>

#include <map>
#include <optional>

#include "runtime/background.hpp"
#include "runtime/device_state.hpp"
#include "runtime/instruments/roster.hpp"
#include "runtime/internals.hpp"

namespace dc::detail::telemetry {
namespace {

template <class Source, class Read>
Metric gauge(std::string_view name, std::string_view unit, std::string_view description,
             const std::map<std::string, Source>& sources, Read read) {
  Metric metric{name, unit, description, {}, Metric::Kind::Gauge};
  for (const auto& [device, source] : sources) {
    if (const std::optional<double> value = std::invoke(read, source))
      metric.points.push_back({{{"device", device}}, *value});
  }
  return metric;
}

/// Of a device that several runtimes have open, the least healthy speaks for all.
std::map<std::string, DeviceReading> read_devices() {
  std::map<std::string, DeviceReading> readings;
  if (background::is_exiting()) return readings;
  for (const std::shared_ptr<DeviceState>& device : Roster<DeviceState>::all()) {
    const auto known = readings.find(device->info.id);
    if (known != readings.end() && known->second.health.state >= device->health->snapshot().state) continue;
    readings[device->info.id] = Internals::make<Device>(device).reading();
  }
  return readings;
}

std::map<std::string, PoolStatistics> read_pools() {
  std::map<std::string, PoolStatistics> totals;
  for (const std::shared_ptr<MemoryPool>& pool : Roster<MemoryPool>::all()) {
    const PoolStatistics own = pool->statistics();
    // A device that works in the host's memory has never used its own pool.
    if (own.misses == 0 && pool->name() != kHost) continue;
    totals[pool->name()].active_bytes += own.active_bytes;
    totals[pool->name()].pooled_bytes += own.pooled_bytes;
  }
  return totals;
}

template <class Member>
auto of_memory(Member MemoryPressure::* member) {
  return [member](const DeviceReading& reading) {
    return reading.memory ? std::optional{static_cast<double>(*reading.memory.*member)} : std::nullopt;
  };
}

}  // namespace

/// In this order, since reading a device gets back the memory that its finished work has held.
Readings take_readings() { return {read_devices(), read_pools()}; }

void add_gauges(std::vector<Metric>& all, const Readings& readings) {
  const auto& [devices, pools] = readings;
  all.insert(
      all.end(),
      {gauge("dotcompute.memory.allocated", "By", "Memory that buffers hold", pools, &PoolStatistics::active_bytes),
       gauge("dotcompute.pool.idle", "By", "Memory that waits for reuse", pools, &PoolStatistics::pooled_bytes),
       gauge("dotcompute.device.utilization", "1", "How busy a device is", devices, &DeviceReading::utilization),
       gauge("dotcompute.device.temperature", "Cel", "How hot it is", devices, &DeviceReading::celsius),
       gauge("dotcompute.device.power", "W", "What it draws", devices, &DeviceReading::watts),
       gauge("dotcompute.device.memory.used", "By", "Its memory that any process uses", devices,
             of_memory(&MemoryPressure::used_bytes)),
       gauge("dotcompute.device.memory.limit", "By", "All its memory", devices,
             of_memory(&MemoryPressure::total_bytes)),
       gauge("dotcompute.device.pressure", "{level}", "From 0 for normal to 4 for an emergency", devices,
             of_memory(&MemoryPressure::level)),
       gauge("dotcompute.device.health", "{level}", "0 if it is healthy, 1 if degraded and 2 if lost", devices,
             [](const DeviceReading& reading) { return static_cast<double>(reading.health.state); })});
}

}  // namespace dc::detail::telemetry
