#pragma once

#include <string>

namespace llvm {
class DILocation;
}  // namespace llvm

namespace dc::compiler {

/// How passes speak about the user's source. A front end provides it. Locations may be null.
class Diagnostics {
 public:
  virtual ~Diagnostics() = default;

  virtual void error(const llvm::DILocation* where, const std::string& message) = 0;
  virtual void note(const llvm::DILocation* where, const std::string& message) = 0;
  virtual bool failed() const = 0;

  /// False inside the standard library and our own headers.
  virtual bool is_users(const llvm::DILocation* where) = 0;

  /// "file:line:column"
  virtual std::string describe(const llvm::DILocation* where) = 0;
};

}  // namespace dc::compiler
