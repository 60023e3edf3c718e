#include "groups/support.hpp"

namespace dc::test {
namespace {

using ::testing::AllOf;
using ::testing::HasSubstr;
using ::testing::ThrowsMessage;

class Attributes : public DeviceTest {
 protected:
  Kernel compile(const std::string& attributes, const std::string& body) {
    return runtime()
        .compile("#include <dotcompute/kernel.hpp>\n#include <cassert>\nDC_KERNEL " + attributes +
                 " void k(dc::Context ctx, dc::Span<int> out) {\n" + body + "\n}")
        .kernel("k");
  }
};
DC_TEST_ON_EVERY_DEVICE(Attributes);

TEST_P(Attributes, SerialRunsTheItemsInOrder) {
  const Kernel kernel = compile("DC_SERIAL", R"(
    out[++out[0]] = ctx.global_id.x + 1000 * (ctx.global_id.y + 10 * ctx.global_id.z) +
                    100000 * (ctx.local_index + 100 * ctx.group_id.x);)");
  std::vector<int> out(1 + 300 * 3 * 2);
  queue().launch(kernel, Grid{300, 3, 2}.group(16, 2), out);
  const auto result = [](int at) {
    const int x = (at - 1) % 300;
    const int y = (at - 1) / 300 % 3;
    return at == 0 ? 1800 : x + 1000 * (y + 10 * ((at - 1) / 900)) + 100000 * (x % 16 + y % 2 * 16 + x / 16 * 100);
  };
  EXPECT_EQ(out, table(std::ssize(out), result));
}

TEST_P(Attributes, SerialGoesOnAfterATrapAndNamesTheItem) {
  Buffer<int> out = runtime().buffer<int>(1);
  queue().launch(compile("DC_SERIAL", "assert(ctx.global_id.x != 77); ++out[0];"), Grid{100}, out);
  EXPECT_THAT([&] { queue().wait(); }, ThrowsMessage<KernelError>(HasSubstr("(77, 0, 0)")));
  EXPECT_EQ(out.get(0), 99);
}

TEST_P(Attributes, VectorWidthSetsTheLanesAndNotTheResult) {
  const bool vectorizes = GetParam().name == "cpu" || GetParam().name == "cpu_avx2" || GetParam().name == "cpu_sse2";
  for (const unsigned width : {1, 2, 8, 64}) {
    const Kernel kernel = compile("DC_VECTOR_WIDTH(" + std::to_string(width) + ")", R"(
      DC_SHARED int tile[128];
      tile[ctx.local_index] = ctx.global_id.x % 3 ? ctx.global_id.x : 0;
      ctx.barrier();
      out[ctx.global_id.x] = tile[(ctx.local_index + 1) % ctx.group_size.x];)");
    for (const int group : {128, 75}) {
      std::vector<int> out(std::size_t{2} * group);
      queue().launch(kernel, Groups{2}.group(group), out);
      const auto result = [&](int i) {
        const int next = i / group * group + (i + 1) % group;
        return next % 3 != 0 ? next : 0;
      };
      EXPECT_EQ(out, table(std::ssize(out), result)) << width;
    }
    if (vectorizes) {
      EXPECT_EQ(kernel.build(device()).width, width);
    }
  }
}

TEST_P(Attributes, AFixedGroupMayBeCutShortByTheGrid) {
  std::vector<int> out(500);
  queue().launch(compile("DC_GROUP_SIZE(48, 2)", "out[ctx.global_id.y * 100 + ctx.global_id.x] = ctx.local_index;"),
                 Grid{100, 5}, out);
  EXPECT_EQ(out, table(500, [](int i) { return i % 100 % 48 + i / 100 % 2 * 48; }));
}

TEST(GroupRefusals, NameTheLineAndTheCause) {
  Runtime runtime{options()};
  const auto refuses = [&](const std::string& attributes, const std::string& body, const std::string& why) {
    const std::string source = "#include <dotcompute/kernel.hpp>\nDC_KERNEL " + attributes +
                               " void k(dc::Context ctx, dc::Span<int> out) {\n" + body + "\n}";
    EXPECT_THAT([&] { runtime.compile(source); },
                ThrowsMessage<CompilationError>(AllOf(HasSubstr("kernels.cpp:3:"), HasSubstr(why))));
  };
  refuses("DC_SERIAL", "ctx.barrier();", "cannot meet at a barrier");
  refuses("DC_SERIAL", "DC_SHARED int a[4]; a[out[0]] = 1;", "no groups that could share memory");
  refuses("DC_VECTOR_WIDTH(8)", "out[0] = dc::subgroup_sum(1);", "must be 32 or 1");
  refuses("", "DC_SHARED int a[12289]; out[0] = a[1];", "49156 bytes of DC_SHARED variables");
}

}  // namespace
}  // namespace dc::test
