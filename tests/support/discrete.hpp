/// The "discrete" test plugin has two devices that behave as GPUs do but run the CPU's code: their memory is separate
/// and starts as garbage, and nothing runs until it is waited for, or polled, which runs one command.
#pragma once

#include <cstdint>
#include <functional>

namespace dc::test {

inline constexpr std::uint64_t kDiscreteMemory = std::uint64_t{1} << 30;

/// Of both devices, in all runtimes, since the process started.
struct DiscreteCounters {
  std::uint64_t uploaded = 0;
  std::uint64_t downloaded = 0;
  std::uint64_t allocated = 0;  ///< Bytes not yet released.
  std::uint64_t queues = 0;     ///< Not yet released.
  std::uint64_t follows = 0;
};

DiscreteCounters discrete_counters();

/// While it lives, each thread that starts to wait for a discrete device first calls `action`.
class OnDiscreteWait {
 public:
  explicit OnDiscreteWait(std::function<void()> action);
  OnDiscreteWait(const OnDiscreteWait&) = delete;
  OnDiscreteWait& operator=(const OnDiscreteWait&) = delete;
  ~OnDiscreteWait();

 private:
  std::function<void()>& hook_;
};

}  // namespace dc::test
