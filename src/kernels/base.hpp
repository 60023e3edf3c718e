/// What all of the library's kernels share.
///
/// Most take a *job*: a struct that is made from the kernel's last parameters, and has
///   - `Value`, and `Value operator()(Index row, bool& keep)`, which clears `keep` for a row that is filtered out;
///   - `kBatch`, how many rows are worth reading at once;
///   - optionally the same in two steps, `fetch(row)` and `operator()(row, fetched, keep)`;
///   - if the kernel combines rows, `identity()`, `combine(a, b)`, and `Result finish(value)`.
/// jobs.hpp has those of the plain algorithms, and the host writes others from traced expressions.
#pragma once

#include <dotcompute/kernel.hpp>

#include "shapes.hpp"

#ifdef __DOTCOMPUTE__
#define DC_UNROLL _Pragma("unroll")
#define DC_ROLLED _Pragma("nounroll")
#else
#define DC_UNROLL
#define DC_ROLLED
#endif

namespace dc::library {

// The names are those of `to_string(Scalar)`.
using int8 = signed char;
using int16 = short;
using int32 = int;
using int64 = __INT64_TYPE__;
using uint8 = unsigned char;
using uint16 = unsigned short;
using uint32 = unsigned;
using uint64 = __UINT64_TYPE__;
using float16 = half;
using float32 = float;
using float64 = double;

template <bool Condition, class Then, class Else>
using Choose = typename detail::Choose<Condition, Then, Else>::Chosen;

template <class Number>
using BitsOf = Choose<sizeof(Number) == 8, uint64,
                      Choose<sizeof(Number) == 4, uint32, Choose<sizeof(Number) == 2, uint16, uint8>>>;

template <class Number>
concept Real = detail::Floating<Number> || detail::Narrow<Number>;

/// The type in which a number is computed with.
template <class Number>
using Wide = Choose<detail::Narrow<Number>, float, Number>;

/// An element that is only moved.
template <class Part, int Count>
struct Blob {
  Part parts[Count];
};

inline constexpr uint32 kNoRow = ~0U;

/// How many rows there are. `count` is empty if the host knows that.
inline Index rows_in(Span<const Index> count, Index capacity) {
  return count.empty() ? capacity : clamp(count[0], 0, capacity);
}

inline uint32 lanes_below(const Context& ctx) { return (1U << static_cast<int>(ctx.lane)) - 1; }

/// The value of a row, or the identity if it is filtered out.
template <class Job>
typename Job::Value contribution(const Job& job, Index row) {
  bool keep = true;
  const typename Job::Value value = job(row, keep);
  return keep ? value : job.identity();
}

/// Calls `visit(i, value, keep)` for the rows `row_of(i)`. All are fetched before any is computed, since a GPU's
/// compiler moves no load above a branch, and a division has one.
template <int Count, class Job, class RowOf, class Visit>
void each_row(const Job& job, const RowOf& row_of, const Visit& visit) {
  const auto compute = [&](int i, const auto&... fetched) {
    bool keep = true;
    const typename Job::Value value = job(row_of(i), fetched..., keep);
    visit(i, value, keep);
  };
  if constexpr (requires { job.fetch(0); }) {
    decltype(job.fetch(0)) fetched[Count];
    DC_UNROLL
    for (int i = 0; i < Count; ++i) fetched[i] = job.fetch(row_of(i));
    DC_UNROLL
    for (int i = 0; i < Count; ++i) compute(i, fetched[i]);
  } else {
    DC_UNROLL
    for (int i = 0; i < Count; ++i) compute(i);
  }
}

/// Combines the values of all lanes, in their order. The result is in the first.
template <int Lanes = kLanes, class Job>
typename Job::Value fold_lanes(const Job& job, typename Job::Value value) {
  DC_UNROLL
  for (int distance = 1; distance < Lanes; distance *= 2)
    value = job.combine(value, subgroup_shuffle_xor(value, distance));
  return value;
}

}  // namespace dc::library
