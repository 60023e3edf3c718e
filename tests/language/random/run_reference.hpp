#pragma once

#include "language/random/reference.hpp"

namespace dc::test {

/// Runs a grid on this thread, group after group, with a fiber for each item. It starts from the last item, so that a
/// kernel which depends on the order disagrees with a device. Throws if the items of a group wait at different
/// barriers.
void run_reference(reference::Entry* entry, Index3 grid, Index3 group, const reference::Arguments& arguments);

}  // namespace dc::test
