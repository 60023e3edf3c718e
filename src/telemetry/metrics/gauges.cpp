#include "telemetry/metrics/gauges.hpp"

#include <map>
#include <optional>

#include "runtime/background.hpp"
#include "runtime/instruments/roster.hpp"
#include "runtime/memory/pool.hpp"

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

std::map<std::string, PoolStatistics> read_pools() {
  std::map<std::string, PoolStatistics> totals;
  Roster<MemoryPool>::for_each([&](MemoryPool& pool) {
    const PoolStatistics own = pool.statistics();
    // A device that works in the host's memory has never used its own pool.
    if (own.misses == 0 && pool.name() != kHost) return;
    totals[pool.name()].active_bytes += own.active_bytes;
    totals[pool.name()].pooled_bytes += own.pooled_bytes;
  });
  return totals;
}

template <class Member>
auto of_memory(Member MemoryPressure::* member) {
  return [member](const DeviceReading& reading) {
    return reading.memory ? std::optional{static_cast<double>(*reading.memory.*member)} : std::nullopt;
  };
}

}  // namespace

Readings GaugeReader::read() {
  Readings readings{{}, read_pools()};
  if (background::is_exiting()) return readings;
  const std::lock_guard lock{mutex_};
  Roster<Sensors>::for_each([&](const Sensors& sensors) {
    // Of a device that several runtimes have open, the least healthy speaks for all.
    const Driver& driver = *sensors.driver;
    const auto known = readings.devices.find(driver.id);
    if (known != readings.devices.end() && known->second.health.state >= driver.health->snapshot().state) return;
    readings.devices[driver.id] = sensors.read(windows_[driver.id]);
  });
  return readings;
}

void add_gauges(std::vector<Metric>& all, const Readings& readings) {
  const auto& [devices, pools] = readings;
  all.insert(
      all.end(),
      {gauge("dotcompute.memory.allocated", "By", "Memory that buffers hold", pools, &PoolStatistics::active_bytes),
       gauge("dotcompute.pool.idle", "By", "Memory that waits for reuse", pools, &PoolStatistics::pooled_bytes),
       gauge("dotcompute.device.utilization", "1", "How busy a device is", devices, &DeviceReading::utilization),
       gauge("dotcompute.device.temperature", "Cel", "How hot it is", devices, &DeviceReading::celsius),
       gauge("dotcompute.device.power", "W", "What it draws", devices, &DeviceReading::watts),
       gauge("dotcompute.device.memory.used", "By", "Its memory that is in use", devices,
             of_memory(&MemoryPressure::used_bytes)),
       gauge("dotcompute.device.memory.limit", "By", "All its memory", devices,
             of_memory(&MemoryPressure::total_bytes)),
       gauge("dotcompute.device.pressure", "{level}", "From 0 for normal to 4 for an emergency", devices,
             of_memory(&MemoryPressure::level)),
       gauge("dotcompute.device.health", "{level}", "0 if it is healthy, 1 if degraded and 2 if lost", devices,
             [](const DeviceReading& reading) { return static_cast<double>(reading.health.state); })});
}

}  // namespace dc::detail::telemetry
