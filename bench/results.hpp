#pragma once

#include <map>
#include <string>
#include <vector>

namespace bench {

/// The names of DotCompute's two contestants.
inline constexpr char kGeneric[] = "generic";
inline constexpr char kTuned[] = "tuned";

/// What one problem came to.
struct Outcome {
  std::string name;
  bool is_memory_bound = true;
  bool has_failed = false;
  std::map<std::string, double> milliseconds{};  ///< Of each contestant that took part; of none if it failed.
};

using Results = std::vector<Outcome>;

bool has_failure(const Results& results);
/// Those that failed stay.
Results without_memory_bound(Results results);
/// The peer's time over ours, for each problem that has both.
std::vector<double> speedups(const Results& results, const std::string& peer, const std::string& ours = kTuned);

/// These need at least one value.
double geometric_mean(const std::vector<double>& values);
double median(const std::vector<double>& values);
double worst(const std::vector<double>& values);

using Statistic = double (*)(const std::vector<double>&);

/// Prints whether a statistic of the speed-ups over `peer` reaches `least`. It cannot if a kernel has failed.
void print_target(const std::string& what, const Results& results, const std::string& peer, Statistic statistic,
                  double least);

/// With so many digits after the point.
std::string fixed(double value, int digits);

}  // namespace bench
