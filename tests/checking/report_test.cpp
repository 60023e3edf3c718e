/// What a report holds when subgroups, our own headers or a trap are involved.
#include "support/device_test.hpp"

namespace dc::test {
namespace {

using ::testing::AllOf;
using ::testing::HasSubstr;
using ::testing::Not;

/// The error of a checked launch on the CPU. `body` is line 4.
std::string report_of(const std::string& body) {
  Options checked = options();
  checked.check = true;
  Runtime runtime{checked};
  Queue queue = runtime.device("cpu").queue();
  CompileOptions compile;
  compile.include_paths = {DC_SOURCE_INCLUDE_DIRECTORY};
  const Module module = runtime.compile(
      "#include <dotcompute/kernel.hpp>\n#include <cassert>\n"
      "DC_KERNEL void k(dc::Context ctx, dc::Span<int> out) { const int i = ctx.global_id.x;\n" +
          body + "\n}",
      compile);
  Buffer<int> out = runtime.buffer<int>(64);
  std::string report;
  try {
    queue.launch(module.kernel("k"), Grid{64}.group(64), out);
    queue.wait();
  } catch (const KernelError& error) {
    report = error.what();
  }
  EXPECT_NO_THROW(queue.wait());
  return report;
}

TEST(Reports, FindAPartialBarrierBesideSubgroupOperations) {
  for (const char* body :
       {"if (i >= 50) return; out[i] = dc::group_sum(ctx, 1);", "if (i > 0) out[i] = dc::group_sum(ctx, 1);",
        "out[i] = dc::subgroup_sum(i); if (ctx.lane == 0) ctx.barrier();",
        "out[i] = dc::subgroup_sum(i); for (int k = i; k < 100; k += 64) ctx.barrier();"}) {
    EXPECT_THAT(report_of(body), AllOf(HasSubstr("kernels.cpp:4:"), HasSubstr("divergent barrier"))) << body;
  }
}

TEST(Reports, BlameATrapAndNotTheBarrierThatItMisses) {
  EXPECT_THAT(report_of("for (int k = 0; k < 3; ++k) { assert(i != 7 || k != 1); out[i] = dc::group_sum(ctx, 1); }"),
              AllOf(HasSubstr("assertion"), Not(HasSubstr("barrier"))));
}

TEST(Reports, NameTheCallerOfOurHeaders) {
  EXPECT_THAT(report_of("dc::atomic_add(out[i + 1], 1);"),
              AllOf(HasSubstr("kernels.cpp:4:"), HasSubstr("out of bounds")));
}

TEST(Reports, TellOfATrapAndAFindingAtOnce) {
  EXPECT_THAT(report_of("assert(i != 0); out[i] = out[500];"),
              AllOf(HasSubstr("assertion 'i != 0'"), HasSubstr("out of bounds")));
}

}  // namespace
}  // namespace dc::test
