#include "runtime/graph/footprint.hpp"

#include <algorithm>
#include <cstring>
#include <optional>
#include <unordered_map>

namespace dc::detail {
namespace {

using bundle::Formula;
using Triple = std::array<Index, 3>;

/// Both ends belong to it.
struct Interval {
  Index low;
  Index high;

  /// False on overflow.
  bool add(Index factor, Index from, Index to) {
    Index one = 0;
    Index other = 0;
    return !__builtin_mul_overflow(factor, from, &one) && !__builtin_mul_overflow(factor, to, &other) &&
           !__builtin_add_overflow(low, std::min(one, other), &low) &&
           !__builtin_add_overflow(high, std::max(one, other), &high);
  }
};

/// Within this, a few sums of offsets cannot overflow.
constexpr Index kFar = Index{1} << 56;

bool is_near(Interval range) { return range.low >= -kFar && range.high <= kFar; }

/// The signed number of so many bits that is congruent to `value`.
Index wrapped(std::uint64_t value, std::uint32_t bits) {
  return static_cast<Index>(value << (64 - bits)) >> (64 - bits);
}

/// A sum that is congruent to a formula's value.
struct Linear {
  Index constant = 0;
  Triple global{};  ///< The factors of the ids.
  Triple local{};
  Triple group{};
  std::vector<Spread> spreads{};

  bool has_only_global_ids() const { return spreads.empty() && local == Triple{} && group == Triple{}; }
  bool is_uniform() const { return has_only_global_ids() && global == Triple{}; }

  /// Adds `factor` times `other`, modulo 2 to the power of `bits`.
  void add(const Linear& other, Index factor, std::uint32_t bits) {
    const auto sum = [&](std::uint64_t own, std::uint64_t added) { return wrapped(own + added * factor, bits); };
    constant = sum(constant, other.constant);
    for (const int axis : {0, 1, 2}) {
      global[axis] = sum(global[axis], other.global[axis]);
      local[axis] = sum(local[axis], other.local[axis]);
      group[axis] = sum(group[axis], other.group[axis]);
    }
    for (const Spread& spread : other.spreads) {
      if (const Index stride = sum(0, spread.stride); stride != 0) spreads.push_back({stride, spread.turns});
    }
  }
};

using MaybeLinear = std::optional<Linear>;

MaybeLinear anywhere_in(Interval range) {
  Index turns = 0;
  if (__builtin_sub_overflow(range.high, range.low, &turns)) return std::nullopt;
  Linear value{range.low};
  if (turns != 0) value.spreads.push_back({1, turns});
  return value;
}

/// Works out formulas for the items of a footprint that goes by global ids.
class Evaluator {
 public:
  Evaluator(const bundle::Effects& effects, const LaunchNumbers& launch, const Footprint& items)
      : formulas_(effects.formulas),
        scalars_(launch.scalars),
        grid_{launch.grid.x, launch.grid.y, launch.grid.z},
        group_{launch.group.x, launch.group.y, launch.group.z},
        first_{items.first[0], items.first[1], items.first[2]},
        last_{items.last[0], items.last[1], items.last[2]} {}

  /// A sum that equals the value, taken as signed or not, for every item.
  MaybeLinear exact(bundle::FormulaId id, bool is_signed) {
    MaybeLinear value = evaluate(id);
    const std::optional<Interval> range = value ? range_of(*value) : std::nullopt;
    const std::uint32_t bits = formulas_[id].bits;
    if (!range || (bits == 64 && !is_signed && range->low < 0)) return std::nullopt;
    if (bits == 64) return value;
    if (bits > 62) return std::nullopt;
    const Index count = Index{1} << bits;
    const Index low = is_signed ? wrapped(range->low, bits) : range->low & (count - 1);
    const std::uint64_t width = static_cast<std::uint64_t>(range->high) - range->low;
    if (width >= static_cast<std::uint64_t>((is_signed ? count / 2 : count) - low)) return std::nullopt;
    Index shift = 0;
    if (__builtin_sub_overflow(low, range->low, &shift) ||
        __builtin_add_overflow(value->constant, shift, &value->constant)) {
      return std::nullopt;
    }
    return value;
  }

  std::optional<Interval> range_of(const Linear& value) const {
    Interval range{value.constant, value.constant};
    bool fits = true;
    for (const int axis : {0, 1, 2}) {
      fits = fits && range.add(value.global[axis], first_[axis], last_[axis]) &&
             range.add(value.local[axis], 0, group_[axis] - 1) && range.add(value.group[axis], 0, groups(axis) - 1);
    }
    for (const Spread& spread : value.spreads) fits = fits && range.add(spread.stride, 0, spread.turns);
    return fits ? std::optional{range} : std::nullopt;
  }

  Index groups(int axis) const { return group_[axis] != 0 ? (grid_[axis] - 1) / group_[axis] + 1 : 1; }

  std::vector<Range> scalars_read;

 private:
  static constexpr std::size_t kMostSpreads = 16;

  MaybeLinear evaluate(bundle::FormulaId id) {
    if (const auto known = known_.find(id); known != known_.end()) return known->second;
    MaybeLinear value = compute(formulas_.at(id));
    if (value && value->spreads.size() > kMostSpreads) value.reset();
    return known_[id] = value;
  }

  std::optional<Interval> bounds(bundle::FormulaId id, bool is_signed) {
    const MaybeLinear value = exact(id, is_signed);
    return value ? range_of(*value) : std::nullopt;
  }

  MaybeLinear compute(const Formula& formula) {
    using enum Formula::Kind;
    switch (formula.kind) {
      case Unknown: return std::nullopt;
      case Constant: return Linear{formula.number};
      case Scalar: return read(formula);
      case Truncate: return evaluate(formula.operands.at(0));
      case SignExtend:
      case ZeroExtend: return exact(formula.operands.at(0), formula.kind == SignExtend);
      case Add:
      case Multiply: return combine(formula);
      case UnsignedDivide:
      case SignedMin:
      case SignedMax:
      case UnsignedMin:
      case UnsignedMax: return estimate(formula);
      case Induction: return induction(formula);
      case SignedTurns:
      case UnsignedTurns: return turns(formula);
      default: return position(formula.kind, static_cast<int>(formula.number));
    }
  }

  Linear read(const Formula& formula) {
    const auto offset = static_cast<std::size_t>(formula.number);
    const Range bytes = scalars_read.emplace_back(Range{offset, offset + formula.bits / 8});
    std::uint64_t number = 0;
    std::memcpy(&number, scalars_.data() + offset, bytes.size());
    return {wrapped(number, formula.bits)};
  }

  MaybeLinear position(Formula::Kind kind, int axis) const {
    using enum Formula::Kind;
    if (kind == GridSize) return Linear{grid_.at(axis)};
    if (kind != GlobalId && group_.at(axis) == 0) return std::nullopt;
    if (kind == GroupSize || kind == GroupCount) return Linear{kind == GroupSize ? group_[axis] : groups(axis)};
    Linear id;
    if (kind == GlobalId || (kind == GroupId ? group_[axis] == 1 : groups(axis) == 1)) {
      id.global.at(axis) = grid_.at(axis) > 1 ? 1 : 0;
    } else if (kind == GroupId ? groups(axis) > 1 : group_[axis] > 1) {
      (kind == GroupId ? id.group : id.local)[axis] = 1;
    }
    return id;
  }

  MaybeLinear combine(const Formula& formula) {
    MaybeLinear left = evaluate(formula.operands.at(0));
    MaybeLinear right = evaluate(formula.operands.at(1));
    if (!left || !right) return std::nullopt;
    if (formula.kind == Formula::Kind::Multiply) {
      if (!right->is_uniform()) std::swap(left, right);
      if (!right->is_uniform()) return std::nullopt;
      Linear product;
      product.add(*left, right->constant, formula.bits);
      return product;
    }
    left->add(*right, 1, formula.bits);
    for (const int axis : {0, 1, 2}) {
      const std::uint64_t factor = left->local[axis];
      if (left->group[axis] != wrapped(factor * group_[axis], formula.bits)) continue;
      left->global[axis] = wrapped(left->global[axis] + factor, formula.bits);
      left->local[axis] = left->group[axis] = 0;
    }
    return left;
  }

  /// Of a quotient, a minimum or a maximum.
  MaybeLinear estimate(const Formula& formula) {
    using enum Formula::Kind;
    const bool is_signed = formula.kind == SignedMin || formula.kind == SignedMax;
    const std::optional<Interval> left = bounds(formula.operands.at(0), is_signed);
    const std::optional<Interval> right = bounds(formula.operands.at(1), is_signed);
    if (!left || !right) return std::nullopt;
    if (formula.kind == UnsignedDivide) {
      return right->low > 0 ? anywhere_in({left->low / right->high, left->high / right->low}) : std::nullopt;
    }
    const bool is_min = formula.kind == SignedMin || formula.kind == UnsignedMin;
    if (left->high <= right->low) return exact(formula.operands[is_min ? 0 : 1], is_signed);
    if (right->high <= left->low) return exact(formula.operands[is_min ? 1 : 0], is_signed);
    const auto pick = [&](Index one, Index other) { return is_min ? std::min(one, other) : std::max(one, other); };
    return anywhere_in({pick(left->low, right->low), pick(left->high, right->high)});
  }

  MaybeLinear induction(const Formula& formula) {
    MaybeLinear value = evaluate(formula.operands.at(0));
    const MaybeLinear step = evaluate(formula.operands.at(1));
    const std::optional<Interval> count = bounds(formula.operands.at(2), false);
    if (!value || !step || !step->is_uniform() || !count) return std::nullopt;
    value->add(*anywhere_in({0, count->high}), step->constant, formula.bits);
    return value;
  }

  MaybeLinear turns(const Formula& formula) {
    const bool is_signed = formula.kind == Formula::Kind::SignedTurns;
    const std::optional<Interval> start = bounds(formula.operands.at(0), is_signed);
    const std::optional<Interval> step = bounds(formula.operands.at(1), true);
    const std::optional<Interval> limit = bounds(formula.operands.at(2), is_signed);
    if (!start || !step || !limit || step->low <= 0) return std::nullopt;
    const auto largest = static_cast<Index>(~0ULL >> std::max(64 - formula.bits + (is_signed ? 1 : 0), 1U));
    Index distance = 0;
    // A counter that can wrap may never reach its limit.
    if (limit->high > largest - step->high + 1 || __builtin_sub_overflow(limit->high, start->low, &distance)) {
      return std::nullopt;
    }
    const Formula& bound = formulas_[formula.operands[2]];
    const bool is_minimum = bound.kind == (is_signed ? Formula::Kind::SignedMin : Formula::Kind::UnsignedMin);
    // The start and the limit mostly move together from one item to the next.
    for (const bundle::FormulaId each : is_minimum ? bound.operands : std::vector{formula.operands[2]}) {
      const std::optional<Interval> own = bounds(each, is_signed);
      if (!own || !is_near(*own) || !is_near(*start)) continue;
      MaybeLinear gap = exact(each, is_signed);
      gap->add(*exact(formula.operands[0], is_signed), -1, 64);
      if (const std::optional<Interval> range = range_of(*gap)) distance = std::min(distance, range->high);
    }
    return Linear{distance <= 0 ? 0 : (distance - 1) / step->low + 1};
  }

  const std::vector<Formula>& formulas_;
  const std::span<const std::byte> scalars_;
  const Triple grid_;
  const Triple group_;
  const Triple first_;
  const Triple last_;
  std::unordered_map<bundle::FormulaId, MaybeLinear> known_;
};

/// Leaves out the items that fail a guard, if they lie at one end of one axis. False if it has left out none.
bool narrow(Evaluator& evaluator, const bundle::Guard& guard, Footprint& items) {
  const MaybeLinear less = evaluator.exact(guard.less, guard.is_signed);
  const MaybeLinear more = evaluator.exact(guard.more, guard.is_signed);
  if (!less || !more || !less->has_only_global_ids() || !more->has_only_global_ids()) return false;
  // The guard is factor * id <= room.
  __int128 room = static_cast<__int128>(more->constant) - less->constant - (guard.or_equal ? 0 : 1);
  __int128 factor = 0;
  int axis = 0;
  for (const int each : {0, 1, 2}) {
    if (less->global[each] == more->global[each]) continue;
    if (factor != 0) return false;
    factor = static_cast<__int128>(less->global[each]) - more->global[each];
    axis = each;
  }
  Index& first = items.first[axis];
  Index& last = items.last[axis];
  if (factor * first <= room && factor * last <= room) return false;
  if (factor * first > room && factor * last > room) {
    items.kind = Footprint::Kind::Nothing;
  } else if (factor > 0) {
    last = static_cast<Index>(first + (room - factor * first) / factor);
  } else {
    first = static_cast<Index>(last - (room - factor * last) / -factor);
  }
  return true;
}

/// Two loops of one stride become one. They are added up if both turn within one touch.
void add_loop(std::vector<Spread>& loops, Spread loop, bool is_nested) {
  const auto place = std::ranges::lower_bound(loops, loop.stride, {}, &Spread::stride);
  if (place == loops.end() || place->stride != loop.stride) {
    loops.insert(place, loop);
  } else {
    place->turns = is_nested ? place->turns + loop.turns : std::max(place->turns, loop.turns);
  }
}

std::optional<Interval> hull_of(const Footprint& footprint) {
  Interval hull{footprint.begin, footprint.end - 1};
  bool fits = true;
  for (int axis = 0; axis < Footprint::kCoordinates; ++axis) {
    fits = fits && hull.add(footprint.strides[axis], footprint.first[axis], footprint.last[axis]);
  }
  for (const Spread& loop : footprint.loops) fits = fits && hull.add(loop.stride, 0, loop.turns);
  return fits ? std::optional{hull} : std::nullopt;
}

/// The loops that stay below all of an item's strides become part of its bytes, which a merge then does not repeat.
Footprint without_inner_loops(Footprint footprint) {
  std::erase_if(footprint.loops, [&](const Spread& loop) {
    const auto is_beyond = [&](Index stride) { return stride == 0 || std::abs(stride) > loop.stride; };
    if (!std::ranges::all_of(footprint.strides, is_beyond)) return false;
    footprint.end += loop.stride * loop.turns;
    return true;
  });
  return footprint;
}

}  // namespace

Footprint footprint_of(const bundle::Effects& effects, const bundle::Touch& touch, const LaunchNumbers& launch,
                       std::size_t base, std::vector<Range>& relied_on) {
  Footprint result{.last = {launch.grid.x - 1, launch.grid.y - 1, launch.grid.z - 1}};
  const auto rely_on = [&](const Evaluator& evaluator) {
    relied_on.insert(relied_on.end(), evaluator.scalars_read.begin(), evaluator.scalars_read.end());
  };
  for (const bundle::Guard& guard : touch.guards) {
    Evaluator evaluator{effects, launch, result};
    if (narrow(evaluator, guard, result)) rely_on(evaluator);
    if (result.kind == Footprint::Kind::Nothing) return {Footprint::Kind::Nothing};
  }
  Evaluator evaluator{effects, launch, result};
  MaybeLinear offset = evaluator.exact(touch.offset, true);
  const std::optional<Interval> range = offset ? evaluator.range_of(*offset) : std::nullopt;
  if (!range || !is_near(*range) || !is_near({offset->constant, offset->constant}) || base > kFar ||
      touch.bytes > kFar) {
    return {};
  }
  rely_on(evaluator);

  const Triple group{launch.group.x, launch.group.y, launch.group.z};
  for (const int axis : {0, 1, 2}) {
    result.strides[axis] = offset->global[axis];
    if (offset->local[axis] == 0 && offset->group[axis] == 0) continue;
    if (offset->global[axis] != 0) return {};
    result.by_groups[axis] = true;
    result.strides[axis] = offset->group[axis];
    result.first[axis] = 0;
    result.last[axis] = evaluator.groups(axis) - 1;
    result.strides[axis + 3] = offset->local[axis];
    result.last[axis + 3] = group[axis] - 1;
  }
  result.kind = Footprint::Kind::Regular;
  result.begin = static_cast<Index>(base) + offset->constant;
  for (const auto& [stride, turns] : offset->spreads) {
    if (stride < 0) result.begin += stride * turns;
    add_loop(result.loops, {std::abs(stride), turns}, true);
  }
  result.end = result.begin + static_cast<Index>(touch.bytes);
  return result;
}

Footprint merged(const Footprint& one, const Footprint& other) {
  using enum Footprint::Kind;
  if (one.kind == Nothing || other.kind == Nothing) return one.kind == Nothing ? other : one;
  if (one.kind == Unknown || other.kind == Unknown || one.strides != other.strides || one.by_groups != other.by_groups)
    return {};
  Footprint both = one;
  both.begin = std::min(one.begin, other.begin);
  both.end = std::max(one.end, other.end);
  for (int axis = 0; axis < Footprint::kCoordinates; ++axis) {
    both.first[axis] = std::min(one.first[axis], other.first[axis]);
    both.last[axis] = std::max(one.last[axis], other.last[axis]);
  }
  for (const Spread& loop : other.loops) add_loop(both.loops, loop, false);
  return both;
}

// As with the digits of a number, each stride must step over all that the smaller ones span. Loops inside all of an
// item's own strides may overlap themselves.
bool is_exclusive(const Footprint& footprint) {
  if (footprint.kind != Footprint::Kind::Regular) return footprint.kind == Footprint::Kind::Nothing;
  std::vector<std::pair<Spread, bool>> digits;
  digits.reserve(footprint.loops.size() + Footprint::kCoordinates);
  for (const Spread& loop : footprint.loops) digits.emplace_back(loop, false);
  for (int axis = 0; axis < Footprint::kCoordinates; ++axis) {
    const Index turns = footprint.last[axis] - footprint.first[axis];
    if (turns != 0) digits.emplace_back(Spread{std::abs(footprint.strides[axis]), turns}, true);
  }
  std::ranges::sort(digits, {}, [](const auto& digit) { return std::pair{digit.first.stride, digit.second}; });
  Interval span{0, footprint.end - footprint.begin};
  bool tells_items_apart = false;
  for (const auto& [digit, is_of_items] : digits) {
    tells_items_apart = tells_items_apart || is_of_items;
    if ((tells_items_apart && span.high > digit.stride) || !span.add(digit.stride, 0, digit.turns)) return false;
  }
  return true;
}

bool keep_to_their_items(const Footprint& one, const Footprint& other) {
  if (one.kind == Footprint::Kind::Nothing || other.kind == Footprint::Kind::Nothing) return true;
  if (one.kind == Footprint::Kind::Unknown || other.kind == Footprint::Kind::Unknown) return false;
  const std::optional<Interval> own = hull_of(one);
  const std::optional<Interval> others = hull_of(other);
  if (own && others && (own->high < others->low || others->high < own->low)) return true;
  Footprint first = without_inner_loops(one);
  Footprint second = without_inner_loops(other);
  if (is_exclusive(merged(first, second))) return true;
  // Other items' bytes may lie between the two, which are then taken as the two turns of a loop.
  if (first.begin > second.begin) std::swap(first, second);
  const Index distance = second.begin - first.begin;
  second.begin -= distance;
  second.end -= distance;
  Footprint both = merged(first, second);
  add_loop(both.loops, {distance, 1}, true);
  return is_exclusive(both);
}

}  // namespace dc::detail
