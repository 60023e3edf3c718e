#pragma once

#include <chrono>
#include <functional>
#include <string>
#include <vector>

#include "problem.hpp"
#include "results.hpp"

namespace bench {

/// One contestant's kernel, compiled and with its inputs in place.
struct Trial {
  std::function<double()> run;  ///< Runs the kernel once, waits, and returns milliseconds.
  /// Runs it once more on outputs of zeros, since a kernel may add to them. Throws if they are wrong.
  std::function<void()> check;
  std::string note{};  ///< What the contestant chose, for the table.
};

struct Contestant {
  std::string name;
  std::function<Trial(const Problem&)> prepare;  ///< The problem outlives the trial.
  std::function<bool(const Problem&)> takes_part = [](const Problem&) { return true; };
  std::string note_heading{};  ///< Empty if its trials have no notes.
  /// It only copies as many bytes as the kernel streams, so the table gives our bandwidth as a part of its own.
  bool is_copy = false;
};

struct Rules {
  enum class Score : std::uint8_t { Best, Median };

  int rounds = 1;
  Score score = Score::Best;
  /// Whether each turn first waits until the last contestant's threads have stopped spinning, and then warms up.
  bool shares_cores = false;
};

/// Times the contestants on each problem, checks their outputs, and prints a table, row by row. The first two are
/// DotCompute's generic and tuned code. They take turns in a rotating order. A problem on which one of them throws is
/// reported in its row, and the rest go on.
Results hold_contest(const Rules& rules, const std::vector<Contestant>& contestants, const Suite& suite);

template <class Work>
double wall_milliseconds(const Work& work) {
  const auto start = std::chrono::steady_clock::now();
  work();
  return std::chrono::duration<double, std::milli>(std::chrono::steady_clock::now() - start).count();
}

}  // namespace bench
