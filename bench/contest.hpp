#pragma once

#include <chrono>
#include <functional>
#include <string>
#include <vector>

#include "problem.hpp"

namespace bench {

/// One contestant's kernel, compiled and with its inputs in place.
struct Trial {
  std::function<double()> run;  ///< Runs the kernel once, waits, and returns milliseconds.
  /// Runs it once more on an output of zeros, since a kernel may add to its output.
  std::function<std::vector<std::byte>()> output;
};

struct Contestant {
  std::string name;
  std::function<Trial(const Problem&)> prepare;  ///< The problem outlives the trial.
};

struct Rules {
  enum class Score : std::uint8_t { Best, Median };

  int rounds = 1;
  Score score = Score::Best;
  /// Whether each turn first waits until the last contestant's threads have stopped spinning.
  bool shares_cores = false;
};

/// Problems that share a table and a geometric mean.
struct Suite {
  struct Entry {
    std::string name;
    std::function<Problem()> make;
  };

  std::string name;
  /// The targets, as our time over a peer's.
  double mean_ratio_limit = 1;
  double single_ratio_limit = 1;
  std::vector<Entry> entries;
};

/// Keeps the entries that `names` names, by themselves or by their suite; all if it is empty. Throws on any other name.
void keep_named(const std::vector<std::string>& names, const std::vector<Suite*>& suites);

/// Times the contestants on each problem, checks their outputs, and prints a table. The first contestant is
/// DotCompute. They take turns in a rotating order, and a turn is one run to warm up and one that counts. Throws if a
/// result is wrong; a missed target is only printed.
void hold_contest(const Rules& rules, const std::vector<Contestant>& contestants, const Suite& suite);

template <class Work>
double wall_milliseconds(const Work& work) {
  const auto start = std::chrono::steady_clock::now();
  work();
  return std::chrono::duration<double, std::milli>(std::chrono::steady_clock::now() - start).count();
}

}  // namespace bench
