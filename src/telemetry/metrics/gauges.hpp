#pragma once

#include <dotcompute/metrics.hpp>
#include <dotcompute/statistics.hpp>

#include <map>
#include <string>
#include <vector>

namespace dc::detail::telemetry {

/// Of the open devices and the pools of all runtimes, by device.
struct Readings {
  std::map<std::string, DeviceReading> devices;
  std::map<std::string, PoolStatistics> pools;
};

Readings take_readings();
void add_gauges(std::vector<Metric>& all, const Readings& readings);

}  // namespace dc::detail::telemetry
