/// Gives each group of a launch the combination of the totals of all groups before it, within that launch. It needs
/// `Capabilities::ordered_groups`.
///
/// The totals are the leaves of a tree with 32 children to a node, and the group that has a node's last leaf publishes
/// that node. What lies before a group is the elder siblings of its ancestors, and a subgroup reads each level. Unlike
/// a look back to the nearest finished group, this rounds the same way whatever the timing, and adds pairwise.
#pragma once

#include "base.hpp"

namespace dc::library {

/// Each word of a node has 32 bits of it and a mark, so that it needs no fence. All start as zero.
template <class Value>
class Nodes {
 public:
  explicit Nodes(Span<uint64> words) : words_(words) {}

  void publish(Index node, Value value) const {
    uint32 parts[kWords] = {};
    __builtin_memcpy(parts, &value, sizeof(Value));
    DC_UNROLL
    for (int i = 0; i < kWords; ++i) atomic_store(words_[node * kWords + i], kMark | parts[i]);
  }

  Value await(Index node) const {
    uint32 parts[kWords];
    for (uint64 marks = 0; marks == 0;) {
      marks = kMark;
      DC_UNROLL
      for (int i = 0; i < kWords; ++i) {
        const uint64 word = atomic_load(words_[node * kWords + i]);
        parts[i] = static_cast<uint32>(word);
        marks &= word;
      }
    }
    Value value;
    __builtin_memcpy(static_cast<void*>(&value), parts, sizeof(Value));
    return value;
  }

 private:
  static constexpr int kWords = chain_words(sizeof(Value));
  static constexpr uint64 kMark = uint64{1} << 32;

  Span<uint64> words_;
};

/// The whole group calls it. It is a barrier. Only the first item needs the group's `total`, and a launch of
/// one group needs no `words`.
template <class Job>
typename Job::Value chained_prefix(const Context& ctx, const Job& job, Span<uint64> words, typename Job::Value total) {
  using Value = typename Job::Value;
  DC_SHARED Value elders_at[kSubgroups];
  const Nodes<Value> nodes{words};
  const int levels = max((64 - countl_zero(ctx.group_id.x) + 4) / 5, 1);
  const auto own_level = static_cast<int>(ctx.subgroup_id);
  // The first subgroup climbs for as long as it completes nodes, and so waits for no level above those.
  for (int level = own_level; own_level < levels; ++level) {
    const Index node = ctx.group_id.x >> (5 * level);
    const Index place = node % kLanes;
    const Index eldest = level_start(ctx.group_count.x, level) + node - place;
    if (ctx.local_id.x == 0 && !words.empty()) nodes.publish(eldest + place, total);
    const Value elders = fold_lanes(job, ctx.lane < place ? nodes.await(eldest + ctx.lane) : job.identity());
    if (level == own_level && ctx.lane == 0) elders_at[level] = elders;
    if (own_level != 0 || place != kLanes - 1) break;
    total = job.combine(elders, total);
  }
  ctx.barrier();
  Value before = elders_at[0];
  DC_ROLLED
  for (int level = 1; level < levels; ++level) before = job.combine(elders_at[level], before);
  return before;
}

}  // namespace dc::library
