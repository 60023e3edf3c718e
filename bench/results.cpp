#include "results.hpp"

#include <algorithm>
#include <cmath>
#include <cstdio>

namespace bench {

bool has_failure(const Results& results) { return std::ranges::any_of(results, &Outcome::has_failed); }

Results without_memory_bound(Results results) {
  std::erase_if(results, [](const Outcome& outcome) { return outcome.is_memory_bound && !outcome.has_failed; });
  return results;
}

std::vector<double> speedups(const Results& results, const std::string& peer, const std::string& ours) {
  std::vector<double> ratios;
  for (const Outcome& outcome : results) {
    const auto& times = outcome.milliseconds;
    if (times.contains(peer) && times.contains(ours)) ratios.push_back(times.at(peer) / times.at(ours));
  }
  return ratios;
}

double geometric_mean(const std::vector<double>& values) {
  double sum = 0;
  for (const double value : values) sum += std::log(value);
  return std::exp(sum / static_cast<double>(values.size()));
}

double median(const std::vector<double>& values) {
  std::vector<double> sorted = values;
  std::ranges::sort(sorted);
  return (sorted[(sorted.size() - 1) / 2] + sorted[sorted.size() / 2]) / 2;
}

double worst(const std::vector<double>& values) { return std::ranges::min(values); }

void print_target(const std::string& what, const Results& results, const std::string& peer, Statistic statistic,
                  double least) {
  if (results.empty()) return;
  const std::vector<double> values = speedups(results, peer);
  if (values.empty()) {
    std::printf("- %s: NOT MEASURED\n", what.c_str());
    return;
  }
  const double value = statistic(values);
  const char* verdict = value >= least ? "met" : "MISSED";
  std::printf("- %s (of %zu): %.3fx; the target of at least %.2fx is %s\n", what.c_str(), values.size(), value, least,
              has_failure(results) ? "MISSED, since a kernel failed" : verdict);
}

std::string fixed(double value, int digits) {
  char text[64];
  std::snprintf(text, sizeof text, "%.*f", digits, value);
  return text;
}

}  // namespace bench
