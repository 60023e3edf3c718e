#pragma once

#include "query/stage.hpp"

namespace dc::detail {

/// Runs a plan to its last pass, which writes rows of this layout. If the run waits, they are exactly the elements and
/// there is no count.
Plan::Rows execute(Run& run, const PlanState& plan, const Layout& layout);

}  // namespace dc::detail
