#include <dotcompute/kernel.hpp>

#include "formulas.hpp"

DC_KERNEL void multiply(dc::Context ctx, dc::Span<const float> a, dc::Span<const float> b, dc::Out<float> product) {
  const auto n = ctx.grid_size.x;
  const auto row = ctx.global_id.y * n;
  float sum = 0;
  for (dc::Index k = 0; k < n; ++k) sum += a[row + k] * b[k * n + ctx.global_id.x];
  product[row + ctx.global_id.x] = sum;
}

DC_KERNEL void mandelbrot(dc::Context ctx, dc::Out<int> steps, int limit) {
  const int x = ctx.global_id.x;
  const int y = ctx.global_id.y;
  const int n = ctx.grid_size.x;
  steps[y * n + x] = escape_time(3.0f * x / n - 2.0f, 3.0f * y / n - 1.5f, limit);
}

DC_KERNEL void price(dc::Context ctx, dc::Span<const Option> options, dc::Out<float> prices, float rate,
                     float volatility) {
  prices[ctx.global_id.x] = call_price(options[ctx.global_id.x], rate, volatility);
}
