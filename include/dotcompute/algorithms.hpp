/// Parallel algorithms. Each call enqueues its work and returns at once; results and counts stay on the device.
///
/// A destination may be longer than it needs to be. Unless a function says otherwise, it must not overlap a source.
#pragma once

#include <dotcompute/counted.hpp>
#include <dotcompute/detail/api.hpp>
#include <dotcompute/event.hpp>
#include <dotcompute/operators.hpp>
#include <dotcompute/recorder.hpp>

#include <cstdint>
#include <span>

namespace dc {
namespace detail {

/// `layout` is that of `to`. `initial` is empty for an inclusive scan.
DC_API Event reduce(const Recorder& work, const Input& from, const Region& to, const Layout& layout,
                    const Combiner& combiner);
DC_API Event scan(const Recorder& work, const Input& from, const Region& to, const Layout& layout,
                  const Combiner& combiner, std::span<const std::byte> initial);
DC_API Event find_best(const Recorder& work, const Input& from, const Region& index, SortOrder order);
DC_API Event select_flagged(const Recorder& work, const Input& from, const Input& flags, const Region& to,
                            const Region& count);
DC_API Event select_where(const Recorder& work, const Input& from, const Layout& layout, const Function& predicate,
                          const Region& to, const Region& count);
/// `values` is null for keys alone.
DC_API Event sort(const Recorder& work, const Input& keys, const Input* values, SortOrder order);
DC_API Event top_k(const Recorder& work, const Input& from, const Region& best, const Region* indices, SortOrder order);
/// Each bound is a `double`, an `int64_t` or a `uint64_t`.
DC_API Event histogram(const Recorder& work, const Input& from, const Region& counts, const Argument& low,
                       const Argument& high);

template <class Needed, class Held>
constexpr void check_destination() {
  static_assert(!std::is_const_v<Held>, "the destination is const");
  static_assert(std::is_same_v<const Needed, const Held>, "the destination does not hold the type that is needed");
}

template <class From, class To>
constexpr void check_combination() {
  if constexpr (ScalarValue<From> && ScalarValue<To>) {
    static_assert(RealNumber<To> || !RealNumber<From>, "real numbers would lose their fractions in this destination");
    check_destination<To, To>();
  } else {
    check_destination<From, To>();
  }
}

template <class Key>
constexpr void check_keys() {
  static_assert(ScalarValue<Key>, "the keys must be numbers or enumerations; order structs with dc::query");
}

template <class T, class Bound>
Argument bound_for(Bound bound) {
  static_assert(ScalarValue<T> && ScalarValue<Bound>, "histogram: the values and the bounds must be numbers");
  static_assert(RealNumber<T> || !RealNumber<Bound>, "histogram: the bounds of integers must be integers");
  using Whole = std::conditional_t<std::is_unsigned_v<Bound>, std::uint64_t, std::int64_t>;
  return static_cast<std::conditional_t<RealNumber<T>, double, Whole>>(bound);
}

}  // namespace detail

/// Combines all values into `result[0]`, as numbers of that type.
template <Sequence Values, BufferRange Result, class Operator = Sum>
Event reduce(const Recorder& work, const Values& values, Result&& result, const Operator& operation = {}) {
  using T = detail::BufferElement<Result>;
  detail::check_combination<detail::InputValue<Values>, T>();
  return detail::reduce(work, detail::input_of(values), result.region(), detail::layout_of<T>(),
                        detail::combiner_of<T>(operation));
}

/// `index[0]` becomes the first place of the lowest number, or of the highest. NaNs are skipped; -1 if nothing is left.
template <Sequence Values>
Event argmin(const Recorder& work, const Values& values, const View<Index>& index) {
  detail::check_keys<detail::InputValue<Values>>();
  return detail::find_best(work, detail::input_of(values), index.region(), SortOrder::Ascending);
}
template <Sequence Values>
Event argmax(const Recorder& work, const Values& values, const View<Index>& index) {
  detail::check_keys<detail::InputValue<Values>>();
  return detail::find_best(work, detail::input_of(values), index.region(), SortOrder::Descending);
}

/// `results[i]` combines the values up to and with `i`, as numbers of its type. `results` may be `values` itself.
template <Sequence Values, BufferRange Results, class Operator = Sum>
Event inclusive_scan(const Recorder& work, const Values& values, Results&& results, const Operator& operation = {}) {
  using T = detail::BufferElement<Results>;
  detail::check_combination<detail::InputValue<Values>, T>();
  return detail::scan(work, detail::input_of(values), results.region(), detail::layout_of<T>(),
                      detail::combiner_of<T>(operation), {});
}

/// The same, of `initial` and the values before `i`.
template <Sequence Values, BufferRange Results, class Operator = Sum>
Event exclusive_scan(const Recorder& work, const Values& values, Results&& results,
                     const detail::BufferElement<Results>& initial, const Operator& operation = {}) {
  using T = detail::BufferElement<Results>;
  detail::check_combination<detail::InputValue<Values>, T>();
  return detail::scan(work, detail::input_of(values), results.region(), detail::layout_of<T>(),
                      detail::combiner_of<T>(operation), std::as_bytes(std::span{&initial, 1}));
}

/// Copies the values that pass, in their order, and writes their number to `count[0]`. `selected` needs room for all,
/// and what follows them there is unspecified. `test` is a traced predicate, or a buffer of integers or bools in which
/// any but zero passes.
template <Sequence Values, BufferRange Selected, class Test>
Event copy_if(const Recorder& work, const Values& values, Selected&& selected, const View<Index>& count,
              const Test& test) {
  using T = detail::InputValue<Values>;
  detail::check_destination<T, detail::BufferElement<Selected>>();
  if constexpr (BufferRange<Test>) {
    static_assert(std::is_integral_v<detail::BufferElement<Test>>, "copy_if: flags are integers or bools");
    return detail::select_flagged(work, detail::input_of(values), detail::input_of(test), selected.region(),
                                  count.region());
  } else {
    return detail::select_where(work, detail::input_of(values), detail::layout_of<T>(),
                                detail::trace_predicate<T>(test), selected.region(), count.region());
  }
}

/// A stable sort in place. NaNs come last in either order, and -0 equals +0.
template <Sequence Keys>
Event sort(const Recorder& work, Keys&& keys, SortOrder order = SortOrder::Ascending) {
  detail::check_keys<detail::InputValue<Keys>>();
  static_assert(!std::is_const_v<detail::InputElement<Keys>>, "sort: the keys are const");
  return detail::sort(work, detail::input_of(keys), nullptr, order);
}

/// The same, and each of `values`, which are of any type, moves with its key.
template <Sequence Keys, BufferRange Values>
Event sort(const Recorder& work, Keys&& keys, Values&& values, SortOrder order = SortOrder::Ascending) {
  detail::check_keys<detail::InputValue<Keys>>();
  static_assert(!std::is_const_v<detail::InputElement<Keys>> && !std::is_const_v<detail::BufferElement<Values>>,
                "sort: the keys or the values are const");
  const detail::Input payload = detail::input_of(values);
  return detail::sort(work, detail::input_of(keys), &payload, order);
}

/// Fills `best` with what `sort` would put first: by default the highest values.
template <Sequence Values, BufferRange Best>
Event top_k(const Recorder& work, const Values& values, Best&& best, SortOrder order = SortOrder::Descending) {
  detail::check_keys<detail::InputValue<Values>>();
  detail::check_destination<detail::InputValue<Values>, detail::BufferElement<Best>>();
  return detail::top_k(work, detail::input_of(values), best.region(), nullptr, order);
}

/// The same, with their places in `indices`. Where a `Counted` has too few, the index is -1 and the value unspecified.
template <Sequence Values, BufferRange Best>
Event top_k(const Recorder& work, const Values& values, Best&& best, const View<Index>& indices,
            SortOrder order = SortOrder::Descending) {
  detail::check_keys<detail::InputValue<Values>>();
  detail::check_destination<detail::InputValue<Values>, detail::BufferElement<Best>>();
  return detail::top_k(work, detail::input_of(values), best.region(), &indices.region(), order);
}

/// Cuts the numbers from `low` up to, but without, `high` into a bin for each of `counts`, and counts the values in
/// each. Other values, and NaNs, are left out.
template <Sequence Values, class Low, class High>
Event histogram(const Recorder& work, const Values& values, const View<std::uint32_t>& counts, Low low, High high) {
  using T = detail::InputValue<Values>;
  return detail::histogram(work, detail::input_of(values), counts.region(), detail::bound_for<T>(low),
                           detail::bound_for<T>(high));
}

/// `counts[i]` becomes the number of integers that equal `i`.
template <Sequence Values>
Event histogram(const Recorder& work, const Values& values, const View<std::uint32_t>& counts) {
  static_assert(!detail::RealNumber<detail::InputValue<Values>>, "histogram: give the bounds of real numbers");
  return dc::histogram(work, values, counts, 0, counts.size());
}

}  // namespace dc
