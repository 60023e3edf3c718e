#include "contest.hpp"

#include <algorithm>
#include <cstdio>
#include <ctime>
#include <span>
#include <stdexcept>
#include <thread>

#include "table.hpp"

namespace bench {
namespace {

using Notes = std::map<std::string, std::string>;

/// Returns once this process uses next to no processor time, or after a second.
void wait_for_idle_threads() {
  for (int attempt = 0; attempt < 100; ++attempt) {
    const std::clock_t before = std::clock();
    std::this_thread::sleep_for(std::chrono::milliseconds{10});
    if (std::clock() - before < CLOCKS_PER_SEC / 2000) return;
  }
}

/// Puts the contestant's name in front of what `work` throws.
void on_behalf_of(const std::string& name, const std::function<void()>& work) {
  try {
    work();
  } catch (const std::exception& error) {
    throw std::runtime_error{name + ": " + error.what()};
  }
}

Outcome measure(const Rules& rules, const std::vector<Contestant>& contestants, const Problem& problem, Notes& notes) {
  struct Entrant {
    std::string name;
    Trial trial;
    std::vector<double> times{};
  };
  std::vector<Entrant> entrants;
  for (const Contestant& contestant : contestants) {
    if (!contestant.takes_part(problem)) continue;
    if (rules.shares_cores) wait_for_idle_threads();
    on_behalf_of(contestant.name, [&] { entrants.push_back({contestant.name, contestant.prepare(problem)}); });
  }

  for (int round = 0; round < rules.rounds; ++round) {
    for (std::size_t turn = 0; turn < entrants.size(); ++turn) {
      Entrant& entrant = entrants[(round + turn) % entrants.size()];
      on_behalf_of(entrant.name, [&] {
        if (rules.shares_cores) {
          wait_for_idle_threads();
          entrant.trial.run();
        }
        entrant.times.push_back(entrant.trial.run());
      });
    }
  }

  Outcome outcome{problem.name, problem.is_memory_bound};
  for (const Entrant& entrant : entrants) {
    on_behalf_of(entrant.name, entrant.trial.check);
    outcome.milliseconds[entrant.name] =
        rules.score == Rules::Score::Best ? std::ranges::min(entrant.times) : median(entrant.times);
    notes[entrant.name] = entrant.trial.note;
  }
  return outcome;
}

std::span<const Contestant> peers_among(const std::vector<Contestant>& contestants) {
  return std::span{contestants}.subspan(2);
}

std::vector<Table::Column> columns_for(const std::vector<Contestant>& contestants) {
  std::vector<Table::Column> columns = {{"Kernel", -26}};
  columns.reserve(3 * contestants.size());
  for (const Contestant& contestant : contestants) columns.push_back({contestant.name});
  for (const Contestant& peer : peers_among(contestants))
    columns.push_back({(peer.is_copy ? "of " : "vs ") + peer.name});
  for (const Contestant& contestant : contestants) {
    if (!contestant.note_heading.empty()) columns.push_back({contestant.note_heading, -1});
  }
  return columns;
}

void add_speedups(std::vector<std::string>& cells, const std::vector<Contestant>& contestants, const Results& results,
                  Statistic statistic, const std::string& ours = kTuned) {
  for (const Contestant& peer : peers_among(contestants)) {
    const std::vector<double> values = speedups(results, peer.name, ours);
    std::string& cell = cells.emplace_back();
    if (values.empty()) continue;
    cell = peer.is_copy ? fixed(100 * statistic(values), 1) + "%" : fixed(statistic(values), 2) + "x";
  }
}

std::vector<std::string> cells_for(const std::vector<Contestant>& contestants, const Problem& problem,
                                   const Outcome& outcome, Notes& notes) {
  std::vector<std::string> cells = {problem.name + ", " + problem.size};
  cells.reserve(3 * contestants.size());
  for (const Contestant& contestant : contestants) {
    const auto time = outcome.milliseconds.find(contestant.name);
    cells.push_back(time == outcome.milliseconds.end() ? "" : fixed(time->second, 3));
  }
  add_speedups(cells, contestants, {outcome}, worst);
  for (const Contestant& contestant : contestants) {
    if (!contestant.note_heading.empty()) cells.push_back(notes[contestant.name]);
  }
  return cells;
}

}  // namespace

Results hold_contest(const Rules& rules, const std::vector<Contestant>& contestants, const Suite& suite) {
  if (suite.entries.empty()) return {};
  std::printf(
      "\nThe %s suite, in milliseconds, %s of %d. A speed-up is the peer's time over that of our tuned code.\n"
      "Every element is checked.\n\n",
      suite.name.c_str(), rules.score == Rules::Score::Best ? "best" : "median", rules.rounds);
  const Table table{columns_for(contestants)};

  Results results;
  for (const Suite::Entry& entry : suite.entries) {
    try {
      const Problem problem = entry.make();
      Notes notes;
      results.push_back(measure(rules, contestants, problem, notes));
      table.print_row(cells_for(contestants, problem, results.back(), notes));
    } catch (const std::exception& error) {
      results.push_back({.name = entry.name, .has_failed = true});
      table.print_row({entry.name, std::string{"FAILED: "} + error.what()});
    }
  }

  const auto print_summary = [&](const char* title, Statistic statistic, const char* ours) {
    std::vector<std::string> cells = {title};
    cells.resize(1 + contestants.size());
    add_speedups(cells, contestants, results, statistic, ours);
    table.print_row(std::move(cells));
  };
  print_summary("geometric mean", geometric_mean, kTuned);
  print_summary("median", median, kTuned);
  print_summary("worst", worst, kTuned);
  print_summary("geometric mean of generic", geometric_mean, kGeneric);
  std::printf("\n");
  return results;
}

}  // namespace bench
