/// Counts values in bins of one width. A binning gives the bin of a value, or -1.
#pragma once

#include "base.hpp"

namespace dc::library {

template <class Number>
struct RealBins {
  int operator()(Number number, int bins) const {
    const Wide<Number> value = number;
    const bool is_inside = value >= low && value < high;
    const Wide<Number> place = is_inside ? (value * scale - low * scale) * static_cast<Wide<Number>>(bins) / range : 0;
    return is_inside ? static_cast<int>(min(static_cast<uint32>(place), bins - 1)) : -1;
  }

  Wide<Number> low;
  Wide<Number> high;
  Wide<Number> scale;  ///< A power of two that keeps the product finite.
  Wide<Number> range;  ///< Scaled too.
};

/// Exactly `(value - low) * bins / range`. The ratio is `whole + fraction / 2^64`, rounded up.
template <class Number>
struct WholeBins {
  int operator()(Number number, int bins) const {
    const uint64 distance = static_cast<uint64>(number) - low;  // NOLINT(*-signed-char-misuse)
    uint64 bin = distance * whole;
    if (fraction != 0) {
      bin += mul_high(distance, fraction);
      // Only over a long range can the rounding have added one.
      if (range >> 32 != 0) {
        const uint64 have = mul_high(distance, static_cast<uint64>(bins));
        const uint64 need = mul_high(bin, range);
        if (have == need ? distance * bins < bin * range : have < need) --bin;
      }
    }
    return distance < range ? static_cast<int>(bin) : -1;
  }

  uint64 low;
  uint64 range;
  uint64 whole;
  uint64 fraction;
};

/// Adds to `counts`. A group has `group_rows` rows.
template <class Number, class Binning, class... Parameters>
DC_KERNEL DC_GROUP_SIZE(kGroup) void histogram(Context ctx, Span<const Index> count, Span<const Number> values,
                                               Index group_rows, Span<uint32> counts, Parameters... parameters) {
  constexpr int kBatch = 4;
  const Binning binning{parameters...};
  const auto bins = static_cast<int>(counts.size());
  const auto own = static_cast<int>(ctx.local_id.x);
  Index first = ctx.group_id.x * group_rows + ctx.subgroup_id * (group_rows / kSubgroups);
  const Index end = min(first + group_rows / kSubgroups, rows_in(count, values.size()));
  if (bins > kSharedBins) {
    for (Index row = first + ctx.lane; row < end; row += kLanes) {
      if (const int bin = binning(values[row], bins); bin >= 0) atomic_add(counts[bin], 1);
    }
    return;
  }

  DC_SHARED uint32 seen[kSharedBins + 1];  // The first is for values outside.
  for (int bin = own; bin <= bins; bin += kGroup) seen[bin] = 0;
  ctx.barrier();
  const auto add = [&](Number value) { atomic_add(seen[binning(value, bins) + 1], 1, Scope::Group); };
  DC_ROLLED
  for (; first + kBatch * kLanes <= end; first += kBatch * kLanes) {
    Number batch[kBatch];
    DC_UNROLL
    for (int i = 0; i < kBatch; ++i) batch[i] = values[first + ctx.lane + i * kLanes];
    DC_UNROLL
    for (const Number value : batch) add(value);
  }
  DC_ROLLED
  for (Index row = first + ctx.lane; row < end; row += kLanes) add(values[row]);
  ctx.barrier();
  for (int bin = own; bin < bins; bin += kGroup) {
    if (seen[bin + 1] != 0) atomic_add(counts[bin], seen[bin + 1]);
  }
}

}  // namespace dc::library
