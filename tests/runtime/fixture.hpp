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
#include "support/expectations.hpp"
#include "support/process.hpp"

namespace dc::test {

/// `first`, `first + 1`, ...
inline std::vector<int> counting(std::size_t count, int first = 0) {
  std::vector<int> values(count);
  std::iota(values.begin(), values.end(), first);
  return values;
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

inline Options without_pool() {
  return options_with([](Options& changed) { changed.pool.enabled = false; });
}

}  // namespace dc::test
