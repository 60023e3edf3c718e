/// Writes expressions as the job of a kernel. Constants and buffers become parameters, so the text, which is the key of
/// the compiled code, depends on nothing but the expressions' form.
#pragma once

#include <dotcompute/operators.hpp>

#include "algorithms/expressions/node.hpp"
#include "algorithms/work.hpp"

namespace dc::detail {

struct JobTerms {
  Terms values;
  /// Of the job's `Value`. Without columns, that is a `Key` of the values, which are words.
  Layout layout{};
  Term keep{};                         ///< Null for all rows.
  const Combiner* combiner = nullptr;  ///< The user's own kind, if the kernel combines.
};

/// What takes more parameters than one kernel may have is first computed by others.
Job traced_job(const Work& work, const Extent& rows, JobTerms terms);

}  // namespace dc::detail
