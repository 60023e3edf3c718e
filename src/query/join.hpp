#pragma once

#include "query/stage.hpp"

namespace dc::detail {

/// The columns of `left` and then those of `right`, for each pair of rows with equal keys.
Stage joined_rows(Run& run, Stage left, Stage right, const step::Join& join);

}  // namespace dc::detail
