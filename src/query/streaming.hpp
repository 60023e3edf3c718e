/// Runs a stage whose sources do not fit the device in chunks.
#pragma once

#include <functional>

#include "query/stage.hpp"

namespace dc::detail {

/// The stage without its first `count` rows. Its loads stay direct, so it can still be streamed.
Terms shifted(const Terms& terms, Index count);

bool is_oversized(const Run& run, const Stage& stage);

/// Makes a smaller stage of a chunk, or the same.
using Shrink = std::function<Stage(Stage)>;

/// The columns of `shrink(chunk)` for one chunk after the other, in the host's memory. Waits. While a chunk is
/// computed, the next is uploaded.
Region collected(Run& run, Stage stage, const Layout& layout, const Shrink& shrink);

/// The stage itself if it fits. Otherwise the rows of `shrink(chunk)` for all chunks, with their pending order.
Stage streamed(Run& run, Stage stage, const Shrink& shrink = std::identity{});

}  // namespace dc::detail
