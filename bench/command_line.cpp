#include "command_line.hpp"

#include <CLI/CLI.hpp>
#include <algorithm>
#include <cstdio>
#include <cstdlib>
#include <stdexcept>

namespace bench {
namespace {

/// Keeps the entries that `names` names, by themselves or by their suite; all if it is empty.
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

}  // namespace

Request read_command_line(int argc, char** argv, const std::string& purpose, Request usual,
                          const std::vector<TextOption>& options) {
  Request request = std::move(usual);
  std::vector<std::string> filter;
  bool is_small = false;
  CLI::App app{purpose};
  app.add_option("--filter", filter, "The suites (main, extra) or kernels to run")->delimiter(',');
  app.add_option("--rounds", request.rules.rounds, "Timed runs of each kernel")->check(CLI::Range(1, 1000));
  app.add_option("--chart", request.chart, "An SVG file for a chart of the main suite");
  app.add_flag("--small", is_small, "Small sizes, to check every contestant's results quickly");
  for (const TextOption& option : options) {
    CLI::Option* added = app.add_option(option.name, *option.value, option.help)->capture_default_str();
    if (option.help.empty()) added->group("");
  }
  try {
    app.parse(argc, argv);
  } catch (const CLI::ParseError& error) {
    std::exit(app.exit(error));
  }

  if (is_small) request.sizes = Sizes::Small;
  request.main = main_suite(request.sizes);
  request.extra = extra_suite(request.sizes);
  keep_named(filter, {&request.main, &request.extra});
  if (is_small) std::printf("Sizes:      small, so the times say nothing about the targets\n");
  return request;
}

}  // namespace bench
