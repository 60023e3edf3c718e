/// Measuring and printing one line of the table.
#pragma once

#include <chrono>
#include <cstdint>
#include <functional>
#include <optional>
#include <stdexcept>
#include <string>
#include <vector>

namespace bench {

struct Unit {
  const char* suffix;
  double per_base;  ///< How many of it make a second, or a whole.
};
inline constexpr Unit kNanoseconds{" ns", 1e9};
inline constexpr Unit kMicroseconds{" us", 1e6};
inline constexpr Unit kMilliseconds{" ms", 1e3};
inline constexpr Unit kPercent{" %", 100};
inline constexpr Unit kCount{"", 1};

struct Target {
  enum Kind : std::uint8_t { None, Under, Over, AtMost, AtMostOverPeer, TimesFaster };

  Kind kind = None;
  double bound = 0;  ///< In the figure's unit, or a factor.
};

struct Figure {
  std::string name;
  Unit unit;
  Target target;
  double ours;  ///< Seconds, a share of one, or a count.
  std::optional<double> peer{};
  std::string peer_name{};
};

void print_heading();
void print(const Figure& figure);
/// In place of a row's figures.
void print_note(const std::string& row, const std::string& note);

/// Ends a row that this machine cannot measure.
struct Absent : std::runtime_error {
  using std::runtime_error::runtime_error;
};

/// Fails the row unless a contestant's result is right.
void require(bool is_right, const std::string& what);

/// Seconds for each of `count` calls.
template <class Work>
double seconds_each(int count, const Work& work) {
  const auto start = std::chrono::steady_clock::now();
  for (int i = 0; i < count; ++i) work();
  return std::chrono::duration<double>{std::chrono::steady_clock::now() - start}.count() / count;
}

/// The median of what each contestant returns. They take turns in a rotating order, after one round to warm up.
std::vector<double> medians(int rounds, const std::vector<std::function<double()>>& contestants);

}  // namespace bench
