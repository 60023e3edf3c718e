#pragma once

#include "base.hpp"

namespace dc::library {

/// Writes the value of every row, whether the job keeps it or not.
template <class Job, class... Parameters>
DC_KERNEL void write_rows(Context ctx, Span<const Index> count, Out<typename Job::Value> values,
                          Parameters... parameters) {
  const Job job{parameters...};
  bool keep = true;
  if (ctx.global_id.x < rows_in(count, values.size())) values[ctx.global_id.x] = job(ctx.global_id.x, keep);
}

}  // namespace dc::library
