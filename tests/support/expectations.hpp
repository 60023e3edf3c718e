/// What many tests say about errors, waiting and options.
#pragma once

#include <chrono>
#include <stdexcept>
#include <thread>

#include "support/device_test.hpp"

namespace dc::test {

using ::testing::AllOf;
using ::testing::Each;
using ::testing::ElementsAre;
using ::testing::HasSubstr;
using ::testing::IsEmpty;
using ::testing::ThrowsMessage;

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

/// Whether something that another thread does comes true. The limit only turns a hang into a failure.
template <class Condition>
bool eventually(Condition condition) {
  const auto limit = std::chrono::steady_clock::now() + std::chrono::minutes{1};
  while (!condition()) {
    if (std::chrono::steady_clock::now() > limit) return false;
    std::this_thread::sleep_for(std::chrono::microseconds{200});
  }
  return true;
}

/// `options()` after `change`.
template <class Change>
Options options_with(Change change) {
  Options changed = options();
  change(changed);
  return changed;
}

}  // namespace dc::test
