#include "figures/figure.hpp"

#include <algorithm>
#include <cstdio>

namespace bench {
namespace {

std::string formatted(const char* format, double value, const char* suffix) {
  char text[64];
  std::snprintf(text, sizeof text, format, value, suffix);
  return text;
}

std::string amount(double value, const Unit& unit) { return formatted("%.4g%s", value * unit.per_base, unit.suffix); }

struct Verdict {
  std::string target;
  bool is_met = true;
};

Verdict judge(const Figure& figure) {
  const double bound = figure.target.bound;
  const double ours = figure.ours * figure.unit.per_base;
  const double peer = figure.peer.value_or(0) * figure.unit.per_base;
  const char* suffix = figure.unit.suffix;
  switch (figure.target.kind) {
    case Target::Under: return {formatted("< %g%s", bound, suffix), ours < bound};
    case Target::Over: return {formatted("> %g%s", bound, suffix), ours > bound};
    case Target::AtMost: return {formatted("<= %g%s", bound, suffix), ours <= bound};
    case Target::AtMostOverPeer: return {formatted("<= peer + %g%s", bound, suffix), ours <= peer + bound};
    case Target::TimesFaster: return {formatted(">= %g%s", bound, "x"), peer >= bound * ours};
    default: return {};
  }
}

void print_cells(const std::string& name, const std::string& target, const std::string& ours, const std::string& peer,
                 const std::string& ratio, const std::string& result, const std::string& peer_name) {
  std::printf("| %-44s | %-16s | %10s | %10s | %8s | %-6s | %-30s |\n", name.c_str(), target.c_str(), ours.c_str(),
              peer.c_str(), ratio.c_str(), result.c_str(), peer_name.c_str());
  std::fflush(stdout);
}

}  // namespace

void print_heading() {
  std::printf("Times are medians. The ratio is the peer's figure over ours.\n\n");
  print_cells("Figure", "Target", "Ours", "Peer", "Ratio", "Result", "The peer is");
  print_cells("---", "---", "--:", "--:", "--:", "---", "---");
}

void print(const Figure& figure) {
  const Verdict verdict = judge(figure);
  const char* result = verdict.is_met ? "met" : "MISSED";
  print_cells(figure.name, verdict.target, amount(figure.ours, figure.unit),
              figure.peer ? amount(*figure.peer, figure.unit) : "",
              figure.peer && figure.ours != 0 ? formatted("%.2f%s", *figure.peer / figure.ours, "x") : "",
              verdict.target.empty() ? "" : result, figure.peer ? figure.peer_name : "");
}

void print_note(const std::string& row, const std::string& note) { print_cells(row, "", "", "", "", "", note); }

void require(bool is_right, const std::string& what) {
  if (!is_right) throw std::runtime_error{"wrong result of " + what};
}

std::vector<double> medians(int rounds, const std::vector<std::function<double()>>& contestants) {
  std::vector<std::vector<double>> samples(contestants.size());
  for (int round = 0; round <= rounds; ++round) {
    for (std::size_t turn = 0; turn < contestants.size(); ++turn) {
      const std::size_t index = (round + turn) % contestants.size();
      const double sample = contestants[index]();
      if (round != 0) samples[index].push_back(sample);
    }
  }
  std::vector<double> middles;
  for (std::vector<double>& own : samples) {
    std::ranges::sort(own);
    middles.push_back(own[own.size() / 2]);
  }
  return middles;
}

}  // namespace bench
