#pragma once

#include "fixture.hpp"

namespace dc::test {

inline const Port<int> kNumber{"number"};
inline const Port<int> kNext{"next"};
inline const Port<int> kLast{"last"};
inline const Port<Buffer<int>> kRaw{"raw"};
inline const Port<Buffer<int>> kMiddle{"middle"};
inline const Port<Buffer<int>> kDone{"done"};

inline void nothing(StageContext& /*context*/) {}

inline std::vector<Outcome> outcomes(const PipelineResult& result) {
  std::vector<Outcome> all(result.stages.size());
  std::ranges::transform(result.stages, all.begin(), &StageMetrics::outcome);
  return all;
}

/// A stage's function that writes `to` as `from` plus 1.
inline Pipeline::Function counting_on(const Port<int>& from, const Port<int>& to) {
  return [from, to](StageContext& context) { context.set(to, context.get(from) + 1); };
}

}  // namespace dc::test
