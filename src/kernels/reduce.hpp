/// A reduction as a tree whose shape follows from the number of rows alone, so that every run and every device rounds
/// alike. No chain of additions in it is longer than `batches`.
#pragma once

#include "jobs.hpp"

namespace dc::library {

template <int Count, class Job, class Read>
typename Job::Value fold_batch(const Job& job, Index first, const Read& read) {
  if constexpr (Count == 1) {
    return read(first);
  } else {
    const auto lower = fold_batch<Count / 2>(job, first, read);
    return job.combine(lower, fold_batch<Count / 2>(job, first + Count / 2 * kLanes, read));
  }
}

/// A lane's share of the run of rows that its subgroup has.
template <int Batch, class Job, class Read>
typename Job::Value fold_run(const Context& ctx, const Job& job, Index rows, int batches, const Read& read) {
  constexpr Index kStep = Batch * kLanes;
  Index first = (ctx.group_id.x * kSubgroups + ctx.subgroup_id) * batches * kStep;
  const Index end = min(first + batches * kStep, rows);
  typename Job::Value total = job.identity();
  DC_ROLLED
  for (; first + kStep <= end; first += kStep) total = job.combine(total, fold_batch<Batch>(job, first + ctx.lane, read));
  DC_ROLLED
  for (constexpr int kFew = min(Batch, 4); first < end; first += kFew * kLanes) {
    const auto read_within = [&](Index row) {
      const typename Job::Value value = read(min(row, end - 1));
      return row < end ? value : job.identity();
    };
    total = job.combine(total, fold_batch<kFew>(job, first + ctx.lane, read_within));
  }
  return total;
}

/// Each group combines `kGroup * Job::kBatch * batches` rows, or as many of `earlier` if that is not empty. It leaves
/// its total in `totals`, or if that is empty, in `result`.
template <class Job, class... Parameters>
DC_KERNEL DC_GROUP_SIZE(kGroup) void reduce(Context ctx, Span<const Index> count, Index capacity, int batches,
                                            Span<const typename Job::Value> earlier, Out<typename Job::Value> totals,
                                            Out<typename Job::Result> result, Parameters... parameters) {
  using Value = typename Job::Value;
  const Job job{parameters...};
  const Value own =
      earlier.empty()
          ? fold_run<Job::kBatch>(ctx, job, rows_in(count, capacity), batches,
                                  [&](Index row) { return contribution(job, row); })
          : fold_run<Job::kBatch>(ctx, job, earlier.size(), batches, [&](Index row) { return earlier[row]; });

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
