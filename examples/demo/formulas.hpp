/// Plain C++ that the kernels and the host's checks both compile.
#pragma once

#include <dotcompute/kernel.hpp>

struct Option {
  float spot;
  float strike;
  float years;
};

inline float normal_cdf(float x) { return 0.5f * dc::erfc(-x * 0.70710678f); }

/// The Black-Scholes price of a European call.
inline float call_price(const Option& option, float rate, float volatility) {
  const float spread = volatility * dc::sqrt(option.years);
  const float d = (dc::log(option.spot / option.strike) + rate * option.years) / spread + spread / 2;
  return option.spot * normal_cdf(d) - option.strike * dc::exp(-rate * option.years) * normal_cdf(d - spread);
}

/// How many steps take the point (x, y) out of the Mandelbrot set's circle, up to `limit`.
inline int escape_time(float x, float y, int limit) {
  float re = 0;
  float im = 0;
  int steps = 0;
  for (; steps < limit && re * re + im * im <= 4; ++steps) {
    const float next = re * re - im * im + x;
    im = 2 * re * im + y;
    re = next;
  }
  return steps;
}
