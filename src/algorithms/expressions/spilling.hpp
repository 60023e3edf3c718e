/// Splits expressions that would take more buffers or constants than a kernel may have on some device.
#pragma once

#include <functional>

#include "algorithms/expressions/traced_job.hpp"

namespace dc::detail {

/// What a load needs of its buffer.
Region used_part(const Node& load, const Extent& rows);

/// The same values. Parts of them may now be loads of what `job_for` has computed. Null terms stay null.
Terms within_one_kernel(const Work& work, const Extent& rows, const Terms& terms,
                        const std::function<Job(const JobTerms&)>& job_for);

}  // namespace dc::detail
