/// What the runtime's tests share.
#pragma once

#include <chrono>
#include <cstdlib>
#include <filesystem>
#include <numeric>
#include <optional>
#include <string>
#include <thread>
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

/// Sets an environment variable for a scope.
class Variable {
 public:
  Variable(const char* name, const std::string& value) : name_(name) {
    if (const char* old = std::getenv(name)) old_ = old;
    setenv(name, value.c_str(), 1);
  }
  Variable(const Variable&) = delete;
  Variable& operator=(const Variable&) = delete;
  ~Variable() { old_ ? setenv(name_, old_->c_str(), 1) : unsetenv(name_); }

 private:
  const char* name_;
  std::optional<std::string> old_;
};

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

inline Options without_pool() {
  return options_with([](Options& changed) { changed.pool.enabled = false; });
}

}  // namespace dc::test
