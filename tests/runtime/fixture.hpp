/// What the runtime's tests share.
#pragma once

#include <cstdlib>
#include <filesystem>
#include <numeric>
#include <string>
#include <vector>

#include "kernel_types.hpp"
#include "kernels.dc.hpp"
#include "support/device_test.hpp"
#include "support/process.hpp"

namespace dc::test {

using ::testing::AllOf;
using ::testing::Each;
using ::testing::ElementsAre;
using ::testing::HasSubstr;
using ::testing::IsEmpty;
using ::testing::ThrowsMessage;

/// `first`, `first + 1`, ...
inline std::vector<int> counting(std::size_t count, int first = 0) {
  std::vector<int> values(count);
  std::iota(values.begin(), values.end(), first);
  return values;
}

/// Matches a function that throws `Exception` with all these parts in its message.
template <class Exception = ArgumentError, class... Parts>
auto refuses(const Parts&... parts) {
  return ThrowsMessage<Exception>(AllOf(HasSubstr(parts)...));
}

/// The exception that `action` throws.
template <class Exception, class Action>
Exception caught(Action action) {
  try {
    action();
  } catch (const Exception& exception) {
    return exception;
  }
  throw std::logic_error{"the expected exception was not thrown"};
}

}  // namespace dc::test
