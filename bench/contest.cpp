#include "contest.hpp"

#include <algorithm>
#include <cmath>
#include <cstdio>
#include <ctime>
#include <stdexcept>
#include <thread>

namespace bench {
namespace {

/// Returns once this process uses next to no processor time, or after a second.
void wait_for_idle_threads() {
  for (int attempt = 0; attempt < 100; ++attempt) {
    const std::clock_t before = std::clock();
    std::this_thread::sleep_for(std::chrono::milliseconds{10});
    if (std::clock() - before < CLOCKS_PER_SEC / 2000) return;
  }
}

std::vector<double> measure(const Rules& rules, const std::vector<Contestant>& contestants, const Problem& problem) {
  std::vector<Trial> trials;
  trials.reserve(contestants.size());
  for (const Contestant& contestant : contestants) trials.push_back(contestant.prepare(problem));

  std::vector<std::vector<double>> times(trials.size());
  for (int round = 0; round < rules.rounds; ++round) {
    for (std::size_t turn = 0; turn < trials.size(); ++turn) {
      const std::size_t index = (round + turn) % trials.size();
      if (rules.shares_cores) wait_for_idle_threads();
      trials[index].run();
      times[index].push_back(trials[index].run());
    }
  }

  std::vector<double> scores;
  for (std::size_t index = 0; index < trials.size(); ++index) {
    if (const std::string error = find_error(problem, trials[index].output()); !error.empty()) {
      throw std::runtime_error{contestants[index].name + " got " + problem.name + " wrong: " + error};
    }
    std::ranges::sort(times[index]);
    scores.push_back(times[index][rules.score == Rules::Score::Best ? 0 : times[index].size() / 2]);
  }
  return scores;
}

double geometric_mean(const std::vector<double>& values) {
  double sum = 0;
  for (const double value : values) sum += std::log(value);
  return std::exp(sum / static_cast<double>(values.size()));
}

void print_target(const std::string& peer, const char* what, double speedup, double ratio_limit) {
  std::printf("Against %s, %s: %.2fx; the target of at least %.2fx is %s\n", peer.c_str(), what, speedup,
              1 / ratio_limit, speedup * ratio_limit >= 1 ? "met" : "MISSED");
}

}  // namespace

void keep_named(const std::vector<std::string>& names, const std::vector<Suite*>& suites) {
  if (names.empty()) return;
  std::vector<std::string> known;
  const auto is_named = [&](const std::string& name) {
    return std::ranges::count(names, known.emplace_back(name)) != 0;
  };
  for (Suite* suite : suites) {
    const bool is_whole = is_named(suite->name);
    std::erase_if(suite->entries, [&](const Suite::Entry& entry) { return !is_named(entry.name) && !is_whole; });
  }
  for (const std::string& name : names) {
    if (std::ranges::count(known, name) != 0) continue;
    std::string message = "no suite or kernel is called '" + name + "'; there are";
    for (const std::string& other : known) message += " " + other;
    throw std::invalid_argument{message};
  }
}

void hold_contest(const Rules& rules, const std::vector<Contestant>& contestants, const Suite& suite) {
  if (suite.entries.empty()) return;
  const std::size_t count = contestants.size();
  std::printf("\nMilliseconds, %s of %d. A speed-up is the peer's time over ours. Every element is checked.\n\n| %-26s",
              rules.score == Rules::Score::Best ? "best" : "median", rules.rounds, "Kernel");
  for (const Contestant& contestant : contestants) std::printf(" | %10s", contestant.name.c_str());
  for (std::size_t peer = 1; peer < count; ++peer) std::printf(" | %10s", ("vs " + contestants[peer].name).c_str());
  std::printf(" |\n|%s", std::string(28, '-').c_str());
  for (std::size_t column = 1; column < 2 * count; ++column) std::printf("|-----------:");
  std::printf("|\n");

  std::vector<std::vector<double>> speedups(count);
  for (const Suite::Entry& entry : suite.entries) {
    const Problem problem = entry.make();
    const std::vector<double> scores = measure(rules, contestants, problem);
    std::printf("| %-26s", problem.title.c_str());
    for (const double score : scores) std::printf(" | %10.3f", score);
    for (std::size_t peer = 1; peer < count; ++peer) {
      std::printf(" | %9.2fx", speedups[peer].emplace_back(scores[peer] / scores[0]));
    }
    std::printf(" |\n");
    std::fflush(stdout);
  }

  std::printf("| %-26s", "geometric mean");
  for (std::size_t column = 0; column < count; ++column) std::printf(" | %10s", "");
  for (std::size_t peer = 1; peer < count; ++peer) std::printf(" | %9.2fx", geometric_mean(speedups[peer]));
  std::printf(" |\n\n");
  for (std::size_t peer = 1; peer < count; ++peer) {
    print_target(contestants[peer].name, "geometric mean", geometric_mean(speedups[peer]), suite.mean_ratio_limit);
    print_target(contestants[peer].name, "worst kernel", std::ranges::min(speedups[peer]), suite.single_ratio_limit);
  }
}

}  // namespace bench
