#pragma once

#include <memory>
#include <string>

namespace dc::test {

/// C++ source built by the host's own compiler (`CXX`, else `c++`) and loaded, as a reference that shares nothing with
/// ours. Throws `std::runtime_error` if it does not compile.
class HostLibrary {
 public:
  explicit HostLibrary(const std::string& source);

  /// Of an `extern "C"` function.
  template <class Function>
  Function* function(const std::string& name) const {
    return reinterpret_cast<Function*>(symbol(name));
  }

 private:
  void* symbol(const std::string& name) const;

  std::shared_ptr<void> handle_;
};

}  // namespace dc::test
