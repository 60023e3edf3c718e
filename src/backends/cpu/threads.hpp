/// The threads that run kernels: oneTBB's workers, and any thread that waits.
#pragma once

#include <tbb/task_arena.h>

#include <cstdint>

namespace dc::cpu {

/// The workers, and one thread that waits.
int thread_count();

/// False in the child of a `fork`, where the workers no longer exist.
bool has_workers();

/// A task enqueued here runs on a worker, whether or not anything waits for it.
tbb::task_arena& workers();

/// Whether the calling thread has the stack that a kernel may need. A small thread or a fibre has not.
bool has_stack_for_kernels();

/// A hint to the processor, inside a loop that polls.
inline void relax() {
#if defined(__x86_64__)
  __builtin_ia32_pause();
#else
  asm volatile("yield");
#endif
}

/// For its lifetime the thread rounds to nearest, keeps subnormals and traps on nothing, whatever the host has set.
class DefaultFloatMode {
 public:
  DefaultFloatMode();
  DefaultFloatMode(const DefaultFloatMode&) = delete;
  DefaultFloatMode& operator=(const DefaultFloatMode&) = delete;
  ~DefaultFloatMode();

 private:
  std::uint64_t saved_;
};

}  // namespace dc::cpu
