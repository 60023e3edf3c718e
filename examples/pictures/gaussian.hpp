#pragma once

#include <cmath>
#include <numeric>
#include <vector>

/// Weights that add up to 1, out to three standard deviations on either side.
inline std::vector<float> gaussian(double sigma) {
  const int radius = static_cast<int>(std::ceil(3 * sigma));
  std::vector<float> weights;
  for (int x = -radius; x <= radius; ++x) weights.push_back(static_cast<float>(std::exp(-x * x / (2 * sigma * sigma))));
  const double sum = std::accumulate(weights.begin(), weights.end(), 0.0);
  for (float& weight : weights) weight = static_cast<float>(weight / sum);
  return weights;
}
