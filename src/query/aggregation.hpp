#pragma once

#include "query/stage.hpp"

namespace dc::detail {

/// `group_by`, or without keys, `summarize`.
Stage aggregated(Run& run, Stage stage, const step::Aggregation& aggregation);

}  // namespace dc::detail
