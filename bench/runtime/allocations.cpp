#include "allocations.hpp"

#include <atomic>
#include <cerrno>
#include <cstddef>
#include <cstdint>
#include <stdexcept>

#include "figures/figure.hpp"

namespace {

std::atomic<bool> is_counting = false;
std::atomic<std::uint64_t> allocations = 0;

[[maybe_unused]] void* counted(void* memory) {
  if (is_counting.load(std::memory_order_relaxed)) ++allocations;
  return memory;
}

}  // namespace

// A sanitiser replaces these itself.
#if defined(__GLIBC__) && !defined(__SANITIZE_ADDRESS__) && !defined(__SANITIZE_THREAD__)
// NOLINTBEGIN(bugprone-reserved-identifier, readability-inconsistent-declaration-parameter-name)
#pragma GCC visibility push(default)
extern "C" {
void* __libc_malloc(std::size_t size);
void* __libc_calloc(std::size_t count, std::size_t size);
void* __libc_realloc(void* memory, std::size_t size);
void* __libc_memalign(std::size_t alignment, std::size_t size);

void* malloc(std::size_t size) noexcept { return counted(__libc_malloc(size)); }
void* calloc(std::size_t count, std::size_t size) noexcept { return counted(__libc_calloc(count, size)); }
void* realloc(void* memory, std::size_t size) noexcept { return counted(__libc_realloc(memory, size)); }
void* memalign(std::size_t alignment, std::size_t size) noexcept { return counted(__libc_memalign(alignment, size)); }
void* aligned_alloc(std::size_t alignment, std::size_t size) noexcept { return memalign(alignment, size); }
int posix_memalign(void** memory, std::size_t alignment, std::size_t size) noexcept {
  *memory = memalign(alignment, size);
  return *memory != nullptr ? 0 : ENOMEM;
}
}
#pragma GCC visibility pop
// NOLINTEND(bugprone-reserved-identifier, readability-inconsistent-declaration-parameter-name)
#endif

namespace bench {
namespace {

std::uint64_t allocations_in(int count, const std::function<void()>& work) {
  allocations = 0;
  is_counting = true;
  for (int i = 0; i < count; ++i) work();
  is_counting = false;
  return allocations;
}

}  // namespace

double allocations_each(int count, const std::function<void()>& work) {
  if (allocations_in(1, [] { const std::runtime_error made{"which allocates inside another library"}; }) == 0) {
    throw Absent{"this build cannot count allocations"};
  }
  allocations_in(count, work);
  return static_cast<double>(allocations_in(count, work)) / count;
}

}  // namespace bench
