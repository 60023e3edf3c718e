#pragma once

#include <dotcompute/instrument.hpp>
#include <dotcompute/metrics.hpp>

#include <vector>

#include "telemetry/metrics/series.hpp"

namespace dc::detail::telemetry {

/// The metrics that follow from activities.
class Counters final : public Instrument {
 public:
  explicit Counters(MetricsOptions options) : options_(std::move(options)) {}

  Interest started(const Activity& activity, std::any& note) override;
  void ended(const Activity& activity, std::any& note) override;
  void completed(const Activity& activity, std::any& note) override;

  std::vector<Metric> collect();

 private:
  /// From a kernel's code on a device to its series, which spares a launch the comparing of names.
  struct Shortcut {
    std::uint64_t subject;
    Series& series;
  };

  Series& series_of_launch(const Activity& launch);
  bool times(const Activity& activity, Series& series) const;
  void record(Series& series, std::size_t histogram, double value) const;
  void count_compile(const Activity& activity);
  void count_ring(const Activity& activity);
  void collect_rings(std::vector<Metric>& all);

  const MetricsOptions options_;
  SeriesTable kernels_{"kernel", "device", options_.max_series};
  SeriesTable graphs_{"graph", "device", options_.max_series};
  SeriesTable pipelines_{"pipeline", "result", options_.max_series};
  SeriesTable rings_{"kernel", "device", options_.max_series};
  SeriesTable transfers_{"direction", "device"};
  SeriesTable pools_{"device", "result"};
  SeriesTable cache_{"product", "result"};
  SeriesTable compiles_{"product", ""};
  SeriesTable errors_{"type", "device"};
  SeriesTable recoveries_{"type", "device"};

  std::array<std::atomic<const Shortcut*>, 4096> shortcuts_{};  ///< Each is set once.
  std::mutex mutex_;
  std::deque<Shortcut> made_shortcuts_;
};

}  // namespace dc::detail::telemetry
