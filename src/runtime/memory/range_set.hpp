#pragma once

#include <cstddef>
#include <vector>

namespace dc::detail {

/// Bytes from `begin` up to `end`.
struct Range {
  std::size_t begin;
  std::size_t end;

  std::size_t size() const { return end - begin; }
  bool empty() const { return begin >= end; }
  bool overlaps(Range other) const { return begin < other.end && other.begin < end; }
  bool covers(Range other) const { return begin <= other.begin && other.end <= end; }
};

/// A set of bytes. A change that leaves the set as it is allocates nothing.
class RangeSet {
 public:
  void add(Range range);
  void remove(Range range);

  /// Quick, and may say no for a set of several runs.
  bool surely_covers(Range range) const { return !runs_.empty() && runs_.front().covers(range); }
  /// The first run of `range` that is in the set, or that is not. Empty if there is none.
  Range first_run(Range range) const;
  Range first_gap(Range range) const;

  auto begin() const { return runs_.begin(); }
  auto end() const { return runs_.end(); }

 private:
  std::vector<Range> runs_;  ///< In order; no two touch.
};

}  // namespace dc::detail
