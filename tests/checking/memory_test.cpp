/// What a launch says when the host has too little memory for it.
#include <sys/resource.h>
#include <unistd.h>

#include <fstream>

#include "fixture.hpp"

namespace dc::test {
namespace {

/// For its lifetime the process can grow by only 128 MiB.
class Scarcity {
 public:
  Scarcity() {
    rlim_t pages = 0;
    std::ifstream{"/proc/self/statm"} >> pages;
    getrlimit(RLIMIT_AS, &saved_);
    const rlimit tight{pages * sysconf(_SC_PAGESIZE) + (128 << 20), saved_.rlim_max};
    setrlimit(RLIMIT_AS, &tight);
  }
  Scarcity(const Scarcity&) = delete;
  Scarcity& operator=(const Scarcity&) = delete;
  ~Scarcity() { setrlimit(RLIMIT_AS, &saved_); }

 private:
  rlimit saved_{};
};

class ScarceMemory : public Checking {};
INSTANTIATE_TEST_SUITE_P(, ScarceMemory, ::testing::ValuesIn(configurations_named({"cpu"})),
                         ::testing::PrintToStringParamName());

TEST_P(ScarceMemory, TheCheckerSaysThatItGaveUpAndStillChecksBounds) {
  const Kernel kernel = compile(R"(DC_KERNEL void mark(dc::Context ctx, dc::Span<char> out) {
  out[ctx.global_id.x * 1024] = 1;
})");
  constexpr Index kItems = 64 << 10;
  auto out = runtime().buffer<char>(kItems * 1024);
  EXPECT_THAT(check(kernel, Grid{1000}, out), IsEmpty());
  const Scarcity scarcity;
  EXPECT_THAT(check(kernel, Grid{kItems + 1}, out),
              ElementsAre(found(Finding::Kind::Incomplete, 2, "only bounds were checked"),
                          found(Finding::Kind::OutOfBounds, 2, "")));
  EXPECT_EQ(out.get((kItems - 1) * 1024), 1);
}

TEST_P(ScarceMemory, AGroupThatCannotKeepItsVariablesIsAnError) {
  restart(unchecked());
  const Kernel kernel = compile(R"(DC_KERNEL void keep(dc::Context ctx, dc::Span<int> out) {
  int own[100'000];
  own[out[0]] = 1;
  ctx.barrier();
  if (ctx.local_index == 0) out[1] = own[out[2]];
})");
  auto out = runtime().buffer<int>(3);
  queue().launch(kernel, Grid{1}.group(1), out).wait();
  const Scarcity scarcity;
  EXPECT_THAT([&] { queue().launch(kernel, Grid{1024}.group(1024), out).wait(); },
              ThrowsMessage<KernelError>(AllOf(HasSubstr("lack of memory"), HasSubstr("'keep'"))));
}

}  // namespace
}  // namespace dc::test
