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
  /// The targets, as our time over a peer's.
  double mean_ratio_limit = 1;
  double single_ratio_limit = 1;
};

/// Times the contestants on each problem, checks their outputs, and prints a table. The first contestant is
/// DotCompute. They take turns in a rotating order, and a turn is one run to warm up and one that counts. Throws if a
/// result is wrong; a missed target is only printed.
void hold_contest(const Rules& rules, const std::vector<Contestant>& contestants,
                  const std::vector<std::function<Problem()>>& problems);

template <class Work>
double wall_milliseconds(const Work& work) {
  const auto start = std::chrono::steady_clock::now();
  work();
  return std::chrono::duration<double, std::milli>(std::chrono::steady_clock::now() - start).count();
}

}  // namespace bench
