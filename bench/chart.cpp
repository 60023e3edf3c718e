#include "chart.hpp"

#include <algorithm>
#include <cmath>
#include <fstream>
#include <stdexcept>
#include <tuple>

namespace bench {
namespace {

constexpr int kChartWidth = 760;
constexpr int kPlotLeft = 170;
constexpr int kPlotRight = 710;
constexpr int kPlotTop = 76;
constexpr int kRowHeight = 32;
constexpr int kBarHeight = 12;
constexpr char kGenericColor[] = "#a9b4c2";
constexpr char kTunedColor[] = "#1565c0";
constexpr char kInk[] = "#222222";

struct Bars {
  std::string label;
  double generic = 1;
  double tuned = 1;
};

std::string escaped(const std::string& text) {
  std::string result;
  for (const char letter : text) {
    switch (letter) {
      case '&': result += "&amp;"; break;
      case '<': result += "&lt;"; break;
      case '>': result += "&gt;"; break;
      default: result += static_cast<unsigned char>(letter) < ' ' ? ' ' : letter;
    }
  }
  return result;
}

void draw_text(std::ostream& svg, double x, double y, const std::string& text, const std::string& attributes = "") {
  svg << "<text x='" << fixed(x, 1) << "' y='" << y << "' " << attributes << ">" << escaped(text) << "</text>\n";
}

void draw_box(std::ostream& svg, double x, double y, double width, double height, const char* color) {
  svg << "<rect x='" << fixed(x, 1) << "' y='" << y << "' width='" << fixed(width, 1) << "' height='" << height
      << "' fill='" << color << "'/>\n";
}

/// The last is the geometric mean.
std::vector<Bars> bars_for(const Results& results, const std::string& peer) {
  std::vector<Bars> rows;
  const auto add = [&](const std::string& label, const Results& some) {
    const std::vector<double> tuned = speedups(some, peer);
    if (!tuned.empty()) rows.push_back({label, geometric_mean(speedups(some, peer, kGeneric)), geometric_mean(tuned)});
  };
  for (const Outcome& outcome : results) add(outcome.name, {outcome});
  add("geometric mean", results);
  return rows;
}

}  // namespace

void write_chart(const std::string& path, const Results& results, const std::string& peer, const std::string& device) {
  const std::vector<Bars> rows = bars_for(results, peer);
  if (rows.empty()) throw std::runtime_error{"no chart: " + peer + " has run no kernel of the main suite"};

  // The axis is in powers of two, with room for a label beyond the longest bar to the left.
  int low = -1;
  int high = 1;
  for (const Bars& bars : rows) {
    low = std::min(low, static_cast<int>(std::floor(std::log2(std::min(bars.generic, bars.tuned)) - 0.4)));
    high = std::max(high, static_cast<int>(std::ceil(std::log2(std::max(bars.generic, bars.tuned)))));
  }
  const auto x_of = [&](double speedup) {
    return kPlotLeft + (std::log2(speedup) - low) / (high - low) * (kPlotRight - kPlotLeft);
  };
  const int bottom = kPlotTop + kRowHeight * static_cast<int>(rows.size());
  const int height = bottom + 32;

  std::ofstream svg{path};
  svg << "<svg xmlns='http://www.w3.org/2000/svg' width='" << kChartWidth << "' height='" << height << "' viewBox='0 0 "
      << kChartWidth << " " << height << "' font-family='Helvetica, Arial, sans-serif' font-size='13' fill='" << kInk
      << "'>\n";
  draw_box(svg, 0, 0, kChartWidth, height, "white");
  draw_text(svg, 16, 28, "DotCompute's speed-up over " + peer, "font-size='17' font-weight='bold'");
  draw_text(svg, 16, 50, device + "; further right is faster");
  for (const auto& [x, name, color] :
       {std::tuple{570, kGeneric, kGenericColor}, std::tuple{655, kTuned, kTunedColor}}) {
    draw_box(svg, x, 17, kBarHeight, kBarHeight, color);
    draw_text(svg, x + 18, 28, name);
  }
  for (int exponent = low; exponent <= high; ++exponent) {
    const double tick = std::exp2(exponent);
    draw_box(svg, x_of(tick) - 0.5, kPlotTop - 6, 1, bottom - kPlotTop + 6, "#e3e6ea");
    draw_text(svg, x_of(tick), bottom + 18, fixed(tick, std::max(-exponent, 0)) + "×", "text-anchor='middle'");
  }

  int y = kPlotTop;
  const auto draw_bar = [&](int top, double speedup, const char* color) {
    const double end = x_of(speedup);
    draw_box(svg, std::min(end, x_of(1)), top, std::abs(end - x_of(1)), kBarHeight, color);
    draw_text(svg, speedup < 1 ? end - 4 : end + 4, top + 10, fixed(speedup, 2) + "×",
              speedup < 1 ? "font-size='11' text-anchor='end'" : "font-size='11'");
  };
  for (const Bars& bars : rows) {
    draw_text(svg, kPlotLeft - 30, y + 17, bars.label,
              &bars == &rows.back() ? "text-anchor='end' font-weight='bold'" : "text-anchor='end'");
    draw_bar(y, bars.generic, kGenericColor);
    draw_bar(y + kBarHeight + 1, bars.tuned, kTunedColor);
    y += kRowHeight;
  }
  draw_box(svg, x_of(1) - 0.75, kPlotTop - 6, 1.5, bottom - kPlotTop + 6, kInk);
  svg << "</svg>\n";
  if (!svg.flush()) throw std::runtime_error{"cannot write the chart to '" + path + "'"};
}

}  // namespace bench
