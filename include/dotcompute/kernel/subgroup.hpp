/// Operations among the lanes of a subgroup: 32 items with consecutive `ctx.local_index`. The lanes that take part in
/// a call are those that the source's structure brings there together. On the host a subgroup is the caller alone.
#pragma once

#include <dotcompute/kernel/bits.hpp>
#include <dotcompute/kernel/vector.hpp>

namespace dc {
namespace detail {

template <class Operand>
concept Numeric = Floating<Operand> || Narrow<Operand> || BitPattern<Operand>;

/// The type of 32 or 64 bits in which a device works on a number.
template <class Operand>
using Carrier = typename Choose<Whole<Operand>, typename Choose<(sizeof(Operand) > 4), Index, int>::Chosen,
                                RealFor<Operand>>::Chosen;

#ifdef __DOTCOMPUTE__
Index lane() noexcept __asm__("dc.lane");
unsigned ballot(bool vote) noexcept __asm__("dc.subgroup.ballot");
unsigned shuffle(unsigned value, unsigned lane) noexcept __asm__("dc.subgroup.shuffle");
int reduce(int value, int combine) noexcept __asm__("dc.subgroup.reduce.i32");
Index reduce(Index value, int combine) noexcept __asm__("dc.subgroup.reduce.i64");
float reduce(float value, int combine) noexcept __asm__("dc.subgroup.reduce.f32");
double reduce(double value, int combine) noexcept __asm__("dc.subgroup.reduce.f64");
int scan(int value) noexcept __asm__("dc.subgroup.scan.i32");
Index scan(Index value) noexcept __asm__("dc.subgroup.scan.i64");
float scan(float value) noexcept __asm__("dc.subgroup.scan.f32");
double scan(double value) noexcept __asm__("dc.subgroup.scan.f64");
#else
inline Index lane() { return 0; }
inline unsigned ballot(bool vote) { return vote ? 1 : 0; }
inline unsigned shuffle(unsigned value, unsigned /*lane*/) { return value; }
template <class Operand>
Operand reduce(Operand value, int /*combine*/) {
  return value;
}
template <class Operand>
Operand scan(Operand /*value*/) {
  return 0;
}
#endif

/// The compiler's numbers. The unsigned forms of the last two follow them.
enum class Combine { Add, Min, Max };

template <Combine How, Numeric Item>
Item across_lanes(Item value) {
  constexpr bool kHasSign = kSigned<typename Choose<Whole<Item>, Item, int>::Chosen>;
  constexpr int kCode = static_cast<int>(How) + (How == Combine::Add || kHasSign ? 0 : 2);
  return static_cast<Item>(reduce(static_cast<Carrier<Item>>(value), kCode));
}

template <Combine How, class Item, int Count>
Vector<Item, Count> across_lanes(Vector<Item, Count> value) {
  return map(value, [](Item part) { return across_lanes<How>(part); });
}

/// Wraps around where signed integers would overflow.
template <Numeric Item>
Item plus(Item a, Item b) {
  if constexpr (Whole<Item>) {
    return static_cast<Item>(pattern(a) + pattern(b));
  } else {
    return a + b;
  }
}

template <class Item, int Count>
Vector<Item, Count> plus(Vector<Item, Count> a, Vector<Item, Count> b) {
  return make_vector<Item, Count>([&](int i) { return plus(a[i], b[i]); });
}

/// A number other than `bool`, or a vector of them.
template <class Operand>
concept Summable = requires(Operand value) { across_lanes<Combine::Add>(value); };

template <int Word, int Count>
void shuffle_words(unsigned (&words)[Count], unsigned lane) {
  words[Word] = shuffle(words[Word], lane);
  if constexpr (Word + 1 < Count) shuffle_words<Word + 1>(words, lane);
}

}  // namespace detail

/// Floats are added in a fixed order, so every device gives the same bits. Integers wrap around.
template <detail::Summable Item>
Item subgroup_sum(Item value) {
  return detail::across_lanes<detail::Combine::Add>(value);
}

/// A NaN counts only if every lane has one.
template <detail::Summable Item>
Item subgroup_min(Item value) {
  return detail::across_lanes<detail::Combine::Min>(value);
}

template <detail::Summable Item>
Item subgroup_max(Item value) {
  return detail::across_lanes<detail::Combine::Max>(value);
}

/// The sum over the lanes below this one; 0 in the first.
template <detail::Summable Item>
Item subgroup_prefix_sum(Item value) {
  if constexpr (detail::Numeric<Item>) {
    return static_cast<Item>(detail::scan(static_cast<detail::Carrier<Item>>(value)));
  } else {
    return map(value, [](auto part) { return subgroup_prefix_sum(part); });
  }
}

/// The prefix sum plus this lane's own value.
template <detail::Summable Item>
Item subgroup_inclusive_sum(Item value) {
  return detail::plus(subgroup_prefix_sum(value), value);
}

/// The `value` of another lane; or the caller's own, if there is no such lane or it takes no part.
template <class Item>
  requires(__is_trivially_copyable(Item))
Item subgroup_shuffle(Item value, int lane) {
  unsigned words[(sizeof(Item) + 3) / 4] = {};
  __builtin_memcpy(words, &value, sizeof(Item));
  detail::shuffle_words<0>(words, static_cast<unsigned>(lane));
  __builtin_memcpy(static_cast<void*>(&value), words, sizeof(Item));
  return value;
}

/// From the lane `distance` above.
template <class Item>
Item subgroup_shuffle_down(Item value, int distance) {
  return subgroup_shuffle(value, detail::plus(static_cast<int>(detail::lane()), distance));
}

/// From the lane `distance` below.
template <class Item>
Item subgroup_shuffle_up(Item value, int distance) {
  return subgroup_shuffle(value, static_cast<int>(detail::lane() - distance));
}

/// From the lane whose number differs in these bits.
template <class Item>
Item subgroup_shuffle_xor(Item value, int bits) {
  return subgroup_shuffle(value, static_cast<int>(detail::lane()) ^ bits);
}

/// Bit `n` is set if lane `n` takes part and votes true.
inline unsigned subgroup_ballot(bool vote) { return detail::ballot(vote); }
inline bool subgroup_any(bool vote) { return detail::ballot(vote) != 0; }
inline bool subgroup_all(bool vote) { return detail::ballot(!vote) == 0; }

}  // namespace dc
