/// A program of its own, because it replaces the global allocator.
#include <atomic>
#include <cstdlib>
#include <new>

#include "fixture.hpp"

namespace {
thread_local int allocations = 0;
std::atomic<int> live_blocks = 0;
}  // namespace

[[gnu::noinline]] void* operator new(std::size_t size) {
  ++allocations;
  void* memory = std::malloc(size + 1);
  if (memory == nullptr) throw std::bad_alloc{};
  ++live_blocks;
  return memory;
}
[[gnu::noinline]] void operator delete(void* memory) noexcept {
  if (memory != nullptr) --live_blocks;
  std::free(memory);
}
[[gnu::noinline]] void operator delete(void* memory, std::size_t /*size*/) noexcept { operator delete(memory); }

namespace dc::test {
namespace {

TEST(SteadyState, RuntimesThatLaunchedLeaveNothingBehind) {
  std::vector<int> values{0};
  const auto use = [&](int runtimes) {
    for (int i = 0; i < runtimes; ++i) {
      Runtime{options()}.device("cpu").queue().launch(kernels::checked_store, Grid{1}, values, 1);
    }
  };
  use(20);
  const int when_warm = live_blocks;
  use(1000);
  // Workers let go of the last queues a little later.
  EXPECT_TRUE(eventually([&] { return live_blocks <= when_warm + 10; })) << live_blocks << " after " << when_warm;
}

TEST(SteadyState, ALaunchAndAWaitAllocateNothing) {
  const Runtime runtime{options()};
  const Queue queue = runtime.device("cpu").queue();
  const Kernel untyped = runtime.kernel(kernels::increase);
  const auto ones = runtime.buffer(std::vector<int>(1000, 1));
  auto sum = runtime.buffer<int>(1000);
  const auto round = [&] {
    queue.launch(kernels::add, Grid{1000}, ones, sum, sum).wait();
    queue.launch(untyped, Grid{500}, sum.slice(0, 500), 1).wait();
  };

  const int at_start = allocations;
  for (int i = 0; i < 50; ++i) round();
  const int when_warm = allocations;
  for (int i = 0; i < 1000; ++i) round();
  EXPECT_EQ(allocations, when_warm);
  EXPECT_GT(when_warm, at_start) << "the library's allocations are not being counted";
  EXPECT_EQ(sum.get(0), 2100);
}

}  // namespace
}  // namespace dc::test
