#include "runtime/memory/range_set.hpp"

#include <algorithm>

namespace dc::detail {

void RangeSet::add(Range range) {
  if (range.empty() || surely_covers(range)) return;
  const auto first = std::ranges::lower_bound(runs_, range.begin, {}, &Range::end);
  const auto last = std::ranges::upper_bound(first, runs_.end(), range.end, {}, &Range::begin);
  if (first == last) {
    runs_.insert(first, range);
    return;
  }
  *first = {std::min(first->begin, range.begin), std::max((last - 1)->end, range.end)};
  runs_.erase(first + 1, last);
}

void RangeSet::remove(Range range) {
  if (range.empty()) return;
  auto first = std::ranges::upper_bound(runs_, range.begin, {}, &Range::end);
  auto last = std::ranges::lower_bound(first, runs_.end(), range.end, {}, &Range::begin);
  if (first == last) return;
  const Range before{first->begin, range.begin};
  const Range after{range.end, (last - 1)->end};
  if (!before.empty() && !after.empty() && last - first == 1) {
    *(runs_.insert(last, after) - 1) = before;
    return;
  }
  if (!before.empty()) *first++ = before;
  if (!after.empty()) *--last = after;
  runs_.erase(first, last);
}

Range RangeSet::first_run(Range range) const {
  const auto run = std::ranges::upper_bound(runs_, range.begin, {}, &Range::end);
  if (run == runs_.end() || run->begin >= range.end) return {range.end, range.end};
  return {std::max(run->begin, range.begin), std::min(run->end, range.end)};
}

Range RangeSet::first_gap(Range range) const {
  const Range run = first_run(range);
  if (run.begin > range.begin) return {range.begin, run.begin};
  return {run.end, first_run({run.end, range.end}).begin};
}

}  // namespace dc::detail
