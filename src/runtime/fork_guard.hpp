#pragma once

#include <cstdint>

namespace dc::detail {

/// Tells whether its owner was made before a `fork`. In the child, the threads that would finish the owner's work or
/// release its locks are gone, so using it must fail and destroying it must wait for nothing.
class ForkGuard {
 public:
  ForkGuard();

  bool inherited() const { return generation_ != current_generation; }
  /// Throws `DeviceError` if `inherited()`.
  void check() const {
    if (inherited()) refuse();
  }

 private:
  [[noreturn]] static void refuse();

  /// Changes only in a new child, which has one thread.
  static inline std::uint32_t current_generation = 0;
  std::uint32_t generation_ = current_generation;
};

}  // namespace dc::detail
