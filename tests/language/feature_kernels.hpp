/// Kernels that each lean on one part of C++. They all map `in` to `out`, so the host can run them as their own
/// reference. `in` has `kInputs` elements, and `out` has `kOutputs` for each item.
#pragma once

#include <dotcompute/kernel.hpp>

#include <algorithm>
#include <array>
#include <atomic>
#include <bit>
#include <cmath>
#include <complex>
#include <cstdint>
#include <cstring>
#include <limits>
#include <numeric>
#include <optional>
#include <span>
#include <string_view>
#include <tuple>
#include <utility>

namespace feature {

inline constexpr int kItems = 333;
inline constexpr int kInputs = 4096;
inline constexpr int kOutputs = 4;

using In = dc::Span<const int>;
using Out = dc::Span<int>;

struct Vec {
  float x = 0;
  float y = 0;
  float z = 0;

  Vec operator+(const Vec& other) const { return {x + other.x, y + other.y, z + other.z}; }
  Vec& operator*=(float factor) { return *this = {x * factor, y * factor, z * factor}; }
  float& operator[](int axis) { return axis == 0 ? x : axis == 1 ? y : z; }
};

inline Vec small_vector(In in, dc::Index i) {
  return {static_cast<float>(in[i] % 64), static_cast<float>(in[i + 1] % 64), static_cast<float>(in[i + 2] % 64)};
}

DC_KERNEL void methods_and_operators(dc::Context ctx, In in, Out out) {
  const auto i = ctx.global_id.x;
  Vec v = small_vector(in, i) + small_vector(in, 2 * i);
  v *= 4;
  v[(in[i] & 0xff) % 3] = -1;
  for (int axis = 0; axis < 3; ++axis) out[i * kOutputs + axis] = static_cast<int>(v[axis]);
}

template <class T, class Step>
T fold(dc::Span<const T> values, T start, Step step) {
  for (const T& value : values) start = step(start, value);
  return start;
}

DC_KERNEL void templates_and_lambdas(const dc::Context& ctx, In in, Out out) {
  const int i = ctx.global_id.x;
  int calls = 0;
  out[i] = fold(in.slice(i, i % 7), 0, [&calls, i](int sum, auto value) {
    ++calls;
    return (sum ^ value) / 2 + i;
  });
  out[kItems + i] = calls;
}

inline void order(int& low, int& high) {
  if (high < low) std::swap(low, high);
}

DC_KERNEL void references(dc::Context ctx, In in, Out out) {
  const auto i = ctx.global_id.x;
  int local = in[i];
  int& either = in[i + 1] > 0 ? local : out[i];
  either = in[i + 2];
  order(local, out[i]);
  out[kItems + i] = local;
}

inline constexpr auto kSquares = [] {
  std::array<std::int16_t, 50> squares{};
  for (int i = 0; i < 50; ++i) squares[i] = static_cast<std::int16_t>(i * i);
  return squares;
}();
inline constexpr std::string_view kWords[] = {"one", "three", "eleven"};

DC_KERNEL void constant_tables(dc::Context ctx, In in, Out out) {
  static constexpr int kPrimes[2][3] = {{2, 3, 5}, {7, 11, 13}};
  const auto pick = static_cast<unsigned>(in[ctx.global_id.x]);
  const std::string_view word = kWords[pick % 3];
  out[ctx.global_id.x] = kSquares.at(pick % 50) + kPrimes[pick % 2][pick % 3] + word[pick % word.size()] +
                         (word == "three" ? 1000 : 0) + static_cast<int>(word.find('e'));
}

DC_KERNEL void local_arrays(dc::Context ctx, In in, Out out) {
  const int i = ctx.global_id.x;
  int counts[40] = {};
  std::uint8_t grid[5][7];
  std::memset(grid, i, sizeof grid);
  for (int k = 0; k < 60 + i % 9; ++k) {
    ++counts[(in[i + k] & 0xffff) % 40];
    grid[k % 5][(in[k] & 0xff) % 7] += k;
  }
  out[i] = *std::max_element(counts, counts + 40) + 100 * grid[i % 5][i % 7];
  out[kItems + i] = static_cast<int>(std::find(counts, counts + 40, 0) - counts);
}

DC_KERNEL void standard_algorithms(dc::Context ctx, In in, Out out) {
  const int i = ctx.global_id.x;
  std::array<int, 9> window{};
  std::copy_n(in.data() + i, window.size(), window.begin());
  std::transform(window.begin(), window.end(), window.begin(), [](int value) { return value % 1000; });
  std::make_heap(window.begin(), window.end());
  std::sort_heap(window.begin(), window.end());
  const auto [low, high] = std::minmax({in[i], in[i + 9], 0});
  out[i] = window[4] + std::clamp(low, -5, 5) + std::min(high, 77);
  out[kItems + i] = static_cast<int>(std::lower_bound(window.begin(), window.end(), 0) - window.begin());
  std::rotate(window.begin(), window.begin() + i % 9, window.end());
  const std::span<const int> head{window.data(), 3};
  out[2 * kItems + i] = std::accumulate(head.begin(), head.end(), std::gcd(i, 360));
}

inline std::optional<std::pair<int, short>> halve(int value) {
  if (value % 2 != 0) return std::nullopt;
  return std::pair{value / 2, static_cast<short>(value)};
}

DC_KERNEL void vocabulary_types(dc::Context ctx, In in, Out out) {
  const auto i = ctx.global_id.x;
  const auto half = halve(in[i]);
  const auto [a, b] = half.has_value() ? half.value() : std::pair<int, short>{1, 2};
  out[i] = a ^ b ^ (std::tuple{a, b} < std::tuple{in[i + 1], short{0}} ? 1 : 0);
}

DC_KERNEL void control_flow(dc::Context ctx, In in, Out out) {
  const int i = ctx.global_id.x;
  unsigned state = in[i];
  int steps = 0;
  for (int round = 0; round < 5; ++round) {
    do {
      switch (state % 6) {
        case 0: state /= 3; [[fallthrough]];
        case 1: state += 7; break;
        case 2: state = state * 5 + 1; continue;
        case 3:
          if (steps > 12) return;
          [[fallthrough]];
        default: state = (state >> 1) + round;
      }
      if (state % 31 == 0) goto finished;
    } while (++steps % 4 != 0);
  }
finished:
  out[i] = static_cast<int>(state) ^ steps;
}

DC_KERNEL void jump_into_a_loop(dc::Context ctx, In in, Out out) {
  int k = in[ctx.global_id.x] & 15;
  unsigned sum = 0;
  if (in[ctx.global_id.x + 1] > 0) goto middle;
  for (; k < 20 + in[k] % 3; ++k) {
    sum = sum * 3 + in[k];
  middle:
    sum ^= in[sum % 100];
  }
  out[ctx.global_id.x] = static_cast<int>(sum);
}

enum class Kind : std::uint8_t { Small, Large };

struct Packed {
  unsigned low : 3;
  int middle : 11;
  bool flag : 1;
  Kind kind;
};

DC_KERNEL void bits(dc::Context ctx, In in, Out out) {
  const auto i = ctx.global_id.x;
  const auto word = static_cast<std::uint32_t>(in[i]);
  Packed packed[2] = {};
  packed[word & 1] = {word & 7, in[i] % 1000, in[i] < 0, word > 99999 ? Kind::Large : Kind::Small};
  const Packed& chosen = packed[(word >> 1) & 1];
  out[i] = static_cast<int>(chosen.low) + chosen.middle + static_cast<int>(chosen.flag) + static_cast<int>(chosen.kind);
  out[kItems + i] = std::popcount(word) + 64 * std::countl_zero(word >> (i % 32)) + 4096 * std::countr_zero(word);
  out[2 * kItems + i] = static_cast<int>(std::rotl(word, static_cast<int>(i)) ^ __builtin_bswap32(word));
  out[3 * kItems + i] = std::bit_cast<int>(static_cast<float>(in[i]));
}

DC_KERNEL void wide_integers(dc::Context ctx, In in, Out out) {
  const auto i = ctx.global_id.x;
  const std::int64_t big = std::int64_t{in[i]} * in[i + 1];
  const std::int64_t divisor = in[i + 2] % 1000;
  __extension__ const auto huge = static_cast<unsigned __int128>(big) * 0x9e3779b97f4a7c15U;
  out[i] = divisor != 0 ? static_cast<int>(big / divisor ^ big % divisor) : 0;
  out[kItems + i] = static_cast<int>(i / 7 + i % (ctx.grid_size.x / 10));
  out[2 * kItems + i] = static_cast<int>(huge >> 70U) ^ static_cast<int>(huge / (static_cast<unsigned>(in[i]) | 1U));
  out[3 * kItems + i] = static_cast<int>(static_cast<double>(big) / 1e10);
}

DC_KERNEL void complex_arithmetic(dc::Context ctx, In in, Out out) {
  const auto i = ctx.global_id.x;
  const Vec v = small_vector(in, i);
  const std::complex<float> a{v.x, v.y};
  const std::complex<float> b{v.z, 3};
  const std::complex<double> product{a * b};
  const std::complex<double> back = product / std::complex<double>{b};
  out[i] = static_cast<int>(product.real() + 1000 * product.imag());
  out[kItems + i] = static_cast<int>(std::lround(back.real()) + 1000 * std::lround(back.imag()));
  out[2 * kItems + i] = static_cast<int>(std::lround(std::abs(std::complex<float>{3 * v.x, 4 * v.x})));
  out[3 * kItems + i] = static_cast<int>(std::lround((a * b / b).imag()));
}

/// Has a destructor, so that Clang writes clean-ups for exceptions around it.
class Tally {
 public:
  explicit Tally(int& total) : total_(total) {}
  ~Tally() { total_ += count_; }
  void add(int amount) { count_ += amount % 100; }

 private:
  int& total_;
  int count_ = 0;
};

DC_KERNEL void destructors(dc::Context ctx, In in, Out out) {
  const auto i = ctx.global_id.x;
  for (int k = 0; k < 4; ++k) {
    Tally tally{out[i]};
    tally.add(in[i + k]);
    if (in[i + k] % 3 == 0) continue;
    if (in[i + k] % 5 == 0) return;
    tally.add(kSquares.at(k));
  }
}

DC_KERNEL void neighbours(dc::Context ctx, In in, Out out) {
  const int i = ctx.global_id.x;
  const unsigned u = ctx.global_id.x;
  out[i] = in[dc::clamp(i - 3, 0, 300)] ^ in[std::max(i, 40)] ^ in[(i + 30) % 100] ^ in[i / 100];
  out[kItems + i] = (u > 0 ? in[u - 1] : 0) ^ in[static_cast<std::uint8_t>(u + 9)] ^ in[kInputs - 1 - i];
  out[3 * kItems - 1 - i] = in[2 * i] ^ in[3 * i + 1] ^ in[4 * i + 3] ^ in[5 * i];
  if (i == 77) out[3 * kItems] = in[i];
}

DC_KERNEL void shared_counters(dc::Context ctx, In in, Out out) {
  std::atomic_ref{out[0]}.fetch_add(1, std::memory_order_relaxed);
  std::atomic_ref{out[1 + (in[ctx.global_id.x] & 3)]}.fetch_xor(in[ctx.global_id.x], std::memory_order_relaxed);
}

}  // namespace feature
