/// A reduction as a tree whose shape follows from the number of rows alone, so that every run rounds alike.
/// No chain of additions in it is longer than 256.
#pragma once

#include "jobs.hpp"

namespace dc::library {

template <int Count, class Job>
typename Job::Value fold_pairs(const Job& job, const typename Job::Value* values) {
  if constexpr (Count == 1) {
    return *values;
  } else {
    return job.combine(fold_pairs<Count / 2>(job, values), fold_pairs<Count / 2>(job, values + Count / 2));
  }
}

/// A lane's share of its group's rows, of which `source` gives the values.
template <int Batch, bool InStreams, class Job, class Source>
typename Job::Value fold_run(const Context& ctx, const Job& job, const Source& source, Index rows, int batches) {
  using Value = typename Job::Value;
  constexpr int kStreams = min(Batch, 4);
  constexpr int kRun = Batch / kStreams * kLanes;
  const Index group_rows = Index{kGroup} * Batch * batches;
  const Index start = ctx.group_id.x * group_rows;
  Value total = job.identity();
  if (start + group_rows <= rows) {
    constexpr int kStep = InStreams ? kRun : kStreams * kRun;
    const Index distance = InStreams ? group_rows / kStreams : kRun;
    Index first = start + ctx.subgroup_id * batches * kStep + ctx.lane;
    DC_ROLLED
    for (int batch = 0; batch < batches; ++batch, first += kStep) {
      Value values[Batch];
      each_row<Batch>(
          source, [&](int i) { return first + i / (Batch / kStreams) * distance + i % (Batch / kStreams) * kLanes; },
          [&](int i, const Value& value, bool keep) { values[i] = keep ? value : job.identity(); });
      total = job.combine(total, fold_pairs<Batch>(job, values));
    }
    return total;
  }
  DC_ROLLED
  for (Index first = start + ctx.subgroup_id * kStreams * kLanes; first < rows; first += kStreams * kGroup) {
    Value values[kStreams];
    const auto row_of = [&](int i) { return first + i * kLanes + ctx.lane; };
    each_row<kStreams>(
        source, [&](int i) { return min(row_of(i), rows - 1); },
        [&](int i, const Value& value, bool keep) { values[i] = keep && row_of(i) < rows ? value : job.identity(); });
    total = job.combine(total, fold_pairs<kStreams>(job, values));
  }
  return total;
}

/// Each group combines `kGroup * Job::kBatch * batches` rows, or as many of `earlier` if that is not empty. It leaves
/// its total in `totals`, or if that is empty, in `result`. With `InStreams` it reads from four places at once, which
/// a CPU does quicker than from one, and a GPU slower.
template <class Job, bool InStreams, class... Parameters>
DC_KERNEL DC_GROUP_SIZE(kGroup) void reduce(Context ctx, Span<const Index> count, Index capacity, int batches,
                                            Span<const typename Job::Value> earlier, Out<typename Job::Value> totals,
                                            Out<typename Job::Result> result, Parameters... parameters) {
  using Value = typename Job::Value;
  const Job job{parameters...};
  // The totals of an earlier pass are few, and read in batches of 4 they take less code.
  constexpr int kFew = min(Job::kBatch, 4);
  const Value own = earlier.empty() ? fold_run<Job::kBatch, InStreams>(ctx, job, job, rows_in(count, capacity), batches)
                                    : fold_run<kFew, InStreams>(ctx, job, Stored<Value>{earlier}, earlier.size(),
                                                                batches * (Job::kBatch / kFew));

  DC_SHARED Value subgroups[kSubgroups];
  const Value lanes = fold_lanes(job, own);
  if (ctx.lane == 0) subgroups[ctx.subgroup_id] = lanes;
  ctx.barrier();
  if (ctx.local_id.x != 0) return;
  Value total = subgroups[0];
  DC_ROLLED
  for (int i = 1; i < kSubgroups; ++i) total = job.combine(total, subgroups[i]);
  if (totals.empty()) {
    result[0] = job.finish(total);
  } else {
    totals[ctx.group_id.x] = total;
  }
}

}  // namespace dc::library
