#include <dotcompute/algorithms.hpp>

#include <bit>
#include <cmath>
#include <limits>

#include "algorithms/checks.hpp"
#include "algorithms/passes.hpp"

namespace dc::detail {
namespace {

template <class Bound>
[[noreturn]] void refuse_bounds(const Bound& low, const std::string& high, std::string_view problem) {
  throw ArgumentError{text("histogram: the bins are to reach from ", low, " to ", high, ", but ", problem)};
}

/// In the precision in which the kernel compares.
template <class Real>
void add_real_bounds(Job& job, double given_low, double given_high, Index bins) {
  const auto refuse = [&](std::string_view problem) { refuse_bounds(given_low, text(given_high), problem); };
  constexpr double kMost = std::numeric_limits<Real>::max();
  if (!(std::abs(given_low) <= kMost && std::abs(given_high) <= kMost)) refuse("both bounds must be finite");
  const auto low = static_cast<Real>(given_low);
  const auto high = static_cast<Real>(given_high);
  if (low >= high) refuse("the first bound must be the lower");
  const Real scale = (double{high} / 2 - double{low} / 2) < kMost / 4 / static_cast<double>(bins) ? 1 : 0x1p-34;
  for (const Real number : {low, high, scale, high * scale - low * scale})
    job.add(to_string(scalar_of<Real>()), number);
}

void add_whole_bounds(Job& job, Scalar type, const Argument& given_low, const Argument& given_high, Index bins) {
  const auto value = [](const Argument& bound) {
    const ArgumentData& data = bound.data();
    return data.type.scalar == Scalar::Int64 ? __int128_t{std::bit_cast<Index>(data.number)} : __int128_t{data.number};
  };
  const auto spelt = [](__int128_t bound) {
    return bound < 0 ? text(static_cast<Index>(bound)) : text(static_cast<std::uint64_t>(bound));
  };
  const __int128_t low = value(given_low);
  const __int128_t high = value(given_high);
  if (low >= high) refuse_bounds(spelt(low), spelt(high), "the first bound must be the lower");
  // The kernel subtracts modulo 2^64, so the bounds must lie in one range of that size with the values.
  const bool is_unsigned = type == Scalar::UInt64 || (type != Scalar::Int64 && low > std::numeric_limits<Index>::max());
  const bool fits = is_unsigned ? type == Scalar::UInt64 && low >= 0 : high - 1 <= std::numeric_limits<Index>::max();
  if (!fits || high - low > std::numeric_limits<std::uint64_t>::max()) {
    refuse_bounds(spelt(low), spelt(high), text("that is too far beyond what ", to_string(type), " holds"));
  }
  const auto range = static_cast<std::uint64_t>(high - low);
  const auto rest = static_cast<__uint128_t>(static_cast<std::uint64_t>(bins) % range);
  for (const std::uint64_t number : {static_cast<std::uint64_t>(low), range, static_cast<std::uint64_t>(bins) / range,
                                     static_cast<std::uint64_t>(((rest << 64) + range - 1) / range)}) {
    job.add("uint64", number);
  }
}

}  // namespace

Event histogram(const Recorder& recorder, const Input& from, const Region& counts, const Argument& low,
                const Argument& high) {
  const Work work{recorder, "histogram"};
  const auto rows = static_cast<Index>(from.elements.size / from.type.size);
  const auto bins = static_cast<Index>(counts.size / sizeof(std::uint32_t));
  check_numbered(work, rows);
  first_elements(work, {counts, "the buffer of counts"}, sizeof(std::uint32_t), 1, "it needs at least");
  if (bins > std::numeric_limits<int>::max()) {
    throw ArgumentError{text("histogram: there are ", bins, " bins, but it takes fewer than 2^31")};
  }
  check_apart(work, {{from.elements, "the values"}, {from.count, "their count"}}, {{counts, "the counts"}});

  const Scalar type = from.type.scalar;
  Job job{text(to_string(type), is_real(type) ? ", RealBins<" : ", WholeBins<", to_string(type), ">")};
  if (is_real(type)) {
    (type == Scalar::Float64 ? add_real_bounds<double>
                             : add_real_bounds<float>)(job, std::bit_cast<double>(low.data().number),
                                                       std::bit_cast<double>(high.data().number), bins);
  } else {
    add_whole_bounds(job, type, low, high, bins);
  }
  work.fill(counts, 0);
  const Index group_rows =
      std::max<Index>(parts_in(parts_in(rows, library::kChunk), work.units() * 16), 1) * library::kChunk;
  return work.launch({"histogram", "histogram", "", &job}, tile_grid(parts_in(rows, group_rows)), from.count,
                     from.elements, group_rows, counts);
}

}  // namespace dc::detail
