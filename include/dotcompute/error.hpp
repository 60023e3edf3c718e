/// Everything that the library throws derives from `dc::Error`, apart from `std::bad_alloc`.
#pragma once

#include <dotcompute/api.hpp>
#include <dotcompute/kernel/context.hpp>

#include <cstdint>
#include <stdexcept>
#include <string>
#include <utility>
#include <vector>

namespace dc {

class DC_API Error : public std::runtime_error {
 public:
  using std::runtime_error::runtime_error;
};

/// A call was refused because of what was passed to it. It has changed nothing.
class DC_API ArgumentError : public Error {
 public:
  using Error::Error;
};

/// Source that does not compile, or a compiler that is absent, crashed or ran out of time. `what()` includes the log.
class DC_API CompilationError : public Error {
 public:
  explicit CompilationError(const std::string& summary, std::string log = {}, std::string source = {})
      : Error(log.empty() ? summary : summary + "\n" + log), log_(std::move(log)), source_(std::move(source)) {}

  /// Diagnostics in Clang's format. Empty if the compiler gave no answer.
  const std::string& log() const noexcept { return log_; }
  /// Empty if the input was a bundle.
  const std::string& source() const noexcept { return source_; }

 private:
  std::string log_;
  std::string source_;
};

class DC_API OutOfMemoryError : public Error {
 public:
  OutOfMemoryError(const std::string& message, std::uint64_t requested, std::uint64_t available)
      : Error(message), requested_(requested), available_(available) {}

  /// In bytes.
  std::uint64_t requested() const noexcept { return requested_; }
  std::uint64_t available() const noexcept { return available_; }

 private:
  std::uint64_t requested_;
  std::uint64_t available_;
};

class DC_API DeviceNotFoundError : public Error {
 public:
  DeviceNotFoundError(const std::string& message, std::string requested, std::vector<std::string> available)
      : Error(message), requested_(std::move(requested)), available_(std::move(available)) {}

  const std::string& requested() const noexcept { return requested_; }
  /// The ids of the devices that exist.
  const std::vector<std::string>& available() const noexcept { return available_; }

 private:
  std::string requested_;
  std::vector<std::string> available_;
};

/// A device or its driver failed.
class DC_API DeviceError : public Error {
 public:
  using Error::Error;
};

/// A work-item trapped, for example in a failed `assert`. Thrown once, by the next wait. The other items ran, and the
/// queue and the device go on working.
class DC_API KernelError : public Error {
 public:
  KernelError(const std::string& message, std::string kernel, std::string location, Index3 item)
      : Error(message), kernel_(std::move(kernel)), location_(std::move(location)), item_(item) {}

  const std::string& kernel() const noexcept { return kernel_; }
  /// "file:line:column"
  const std::string& location() const noexcept { return location_; }
  /// The global id of the first item that trapped.
  Index3 item() const noexcept { return item_; }

 private:
  std::string kernel_;
  std::string location_;
  Index3 item_;
};

}  // namespace dc
