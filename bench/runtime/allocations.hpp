#pragma once

#include <functional>

namespace bench {

/// How often any thread or library of the process asks the C library for memory during one call of `work`, which
/// `operator new` does too. The mean of `count` calls, after as many to warm up.
double allocations_each(int count, const std::function<void()>& work);

}  // namespace bench
