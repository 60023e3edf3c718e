#include "runtime/tiers/variant.hpp"

#include <algorithm>
#include <cmath>

namespace dc::detail {
namespace {

/// A contender's score is the best of its turns, since noise only ever adds time.
constexpr unsigned kTurns = 6;
/// The first may find the code cold, so nobody is out before the second.
constexpr unsigned kFewestTurns = 2;
constexpr double kHopeless = 1.3;
/// What suits a large grid may leave most of a device idle on one that is so many times smaller.
constexpr double kMostShrinkage = 16;

}  // namespace

void Candidate::apply(dc_launch& launch) const {
  launch.kernel = kernel;
  if (tuning.group[0] == 0) return;
  for (int axis = 0; axis < 3; ++axis) {
    launch.group_size[axis] = tuning.group[axis];
    launch.grid_end[axis] = ((launch.grid_size[axis] - 1) >> std::countr_zero(tuning.items[axis])) + 1;
  }
  launch.shrinks_edge_groups = 0;
}

Variant::Variant(bundle::Assumptions assumptions, double items, std::vector<Candidate> candidates, bundle::Digest key)
    : assumptions_(std::move(assumptions)),
      items_(items),
      candidates_(std::move(candidates)),
      key_(key),
      scores_(candidates_.size() + 1) {}

bool Variant::suits(Facts facts) const {
  return std::ranges::equal(assumptions_, facts, std::mem_fn(&bundle::Bits::admits)) &&
         items_of(facts) * kMostShrinkage >= items_;
}

bool Variant::is_in(Contender contender) const {
  const Score& score = scores_[contender];
  return score.ended < kFewestTurns || score.best <= kHopeless * scores_[leader_].best;
}

std::optional<Variant::Contender> Variant::next_turn() const {
  std::optional<Contender> next;
  for (Contender each = 0; each < scores_.size() && !is_settled(); ++each) {
    const Score& score = scores_[each];
    const bool is_due = is_in(each) && score.begun < (score.ended < kFewestTurns ? kFewestTurns : kTurns);
    if (is_due && (!next || score.begun < scores_[*next].begun)) next = each;
  }
  return next;
}

void Variant::end_turn(Contender contender, std::optional<double> milliseconds, double items) {
  if (is_settled()) return;
  Score& score = scores_[contender];
  ++score.ended;
  if (milliseconds) score.best = std::min(score.best, *milliseconds / items);
  if (score.best < scores_[leader_].best) leader_ = contender;
  for (Contender each = 0; each < scores_.size(); ++each) {
    if (is_in(each) && scores_[each].ended < kTurns) return;
  }
  const double speedup = scores_.front().best / scores_[leader_].best;
  settle(leader_, std::isfinite(speedup) ? speedup : 0);
}

void Variant::settle(Contender winner, double speedup) {
  leader_ = winner;
  speedup_ = speedup;
  is_settled_.store(true, std::memory_order_release);
}

}  // namespace dc::detail
