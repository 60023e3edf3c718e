#include "cpu/threads.hpp"

#include <dotcompute/code_abi.h>

#include <pthread.h>

#include "system/process.hpp"

namespace dc::cpu {
namespace {

bool forked = false;

struct Pool {
  Pool() {
    pthread_atfork(nullptr, nullptr, [] { forked = true; });
  }

  tbb::task_arena arena;
  int threads = arena.max_concurrency();
};

Pool& pool() {
  static auto* pool = new Pool;  // Never freed: workers may still be running while the process exits.
  return *pool;
}

#if defined(__x86_64__)
constexpr std::uint64_t kDefaultMode = 0x1f80;
std::uint64_t read_mode() { return __builtin_ia32_stmxcsr(); }
void write_mode(std::uint64_t mode) { __builtin_ia32_ldmxcsr(static_cast<unsigned>(mode)); }
#else
constexpr std::uint64_t kDefaultMode = 0;
std::uint64_t read_mode() {
  std::uint64_t mode = 0;
  asm volatile("mrs %0, fpcr" : "=r"(mode));
  return mode;
}
void write_mode(std::uint64_t mode) { asm volatile("msr fpcr, %0" : : "r"(mode)); }
#endif

}  // namespace

int thread_count() { return pool().threads; }

bool has_workers() { return !forked; }

tbb::task_arena& workers() { return pool().arena; }

bool has_stack_for_kernels() {
  static thread_local const system::Stack stack = system::this_threads_stack();
  const std::uintptr_t spare = reinterpret_cast<std::uintptr_t>(__builtin_frame_address(0)) - stack.low;
  return spare < stack.size && spare > DC_CPU_STACK_BYTES + (64 << 10);
}

DefaultFloatMode::DefaultFloatMode() : saved_(read_mode()) { write_mode(kDefaultMode); }

DefaultFloatMode::~DefaultFloatMode() { write_mode(saved_); }

}  // namespace dc::cpu
