/// A worker reads <dotcompute/kernel.hpp> from a precompiled header once it has seen the options before. Nothing but
/// the time may show that.
#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include "runtime/compiler_process.hpp"
#include "support/process.hpp"

namespace dc::test {
namespace {

using ::testing::HasSubstr;

const std::string kInclude = "#include <dotcompute/kernel.hpp>\n";

/// Returns the first of three answers, which must agree.
bundle::Reply steady_answer(detail::CompilerProcess& compiler, const std::string& source,
                            const CompileOptions& options = {}) {
  bundle::Request request;
  request.input = source;
  request.options = options;
  bundle::Reply first = compiler.send(request);
  for (int round = 0; round < 2; ++round) {
    const bundle::Reply later = compiler.send(request);
    EXPECT_EQ(later.log, first.log);
    EXPECT_TRUE(later.output == first.output) << source;
  }
  return first;
}

bundle::Reply steady_answer(const std::string& source, const CompileOptions& options = {}) {
  detail::CompilerProcess compiler;
  return steady_answer(compiler, source, options);
}

TEST(Prelude, ChangesNoByteOfABundle) {
  const std::string source = "// A comment.\n/* Another. */ " + kInclude + R"(#include <cassert>
    DC_KERNEL void mixed(dc::Context ctx, dc::Span2D<dc::float4> image, dc::Span<dc::half> sums, dc::Span<int> count) {
      const dc::float4 pixel = image(ctx.global_id.y, ctx.global_id.x) * 0.1f + 0.3f;
      assert(pixel.x > 0);
      sums[0] = dc::half(dc::group_sum(ctx, dc::dot(pixel, pixel)) + dc::subgroup_max(dc::exp(pixel.y)));
      dc::printf("%d\n", dc::atomic_add(count[0], BIAS));
    })";
  detail::CompilerProcess compiler;
  std::vector<CompileOptions> all(4, {.defines = {"BIAS=1"}, .include_paths = {}, .targets = {}});
  all[1].defines = {"BIAS=2"};
  all[2].fast_math = true;
  all[3].optimization = 0;
  for (const CompileOptions& options : all) {
    const bundle::Reply reply = steady_answer(compiler, source, options);
    EXPECT_TRUE(reply.succeeded) << reply.log;
  }
}

TEST(Prelude, ChangesNoMessage) {
  EXPECT_THAT(
      steady_answer("\n\n" + kInclude + "DC_KERNEL void f(dc::Context) { dc::printf(\"%d\", dc::int2{}); }").log,
      HasSubstr("In file included from kernels.cpp:3"));
  EXPECT_THAT(steady_answer(kInclude + "DC_KERNEL void f(dc::Context) { int unset; unset++; }").log,
              HasSubstr("warning"));
}

TEST(Prelude, IsNotUsedWhereTheIncludeIsNotFirst) {
  for (const std::string start : {"// ", "// \\\n", "/*/ ", "#define dc other\n"}) {
    const std::string rest = start == "/*/ " ? "*/\n" : "#undef dc\n";
    EXPECT_THAT(steady_answer(start + kInclude + rest + "dc::Index index;").log, HasSubstr("identifier 'dc'")) << start;
  }
}

TEST(Prelude, GivesWayToAHeaderThatShadowsOneOfItsOwn) {
  const TemporaryFolder folder;
  CompileOptions options;
  options.include_paths = {folder.path()};
  const std::string source = kInclude + "DC_KERNEL void f(dc::Context) {}";
  detail::CompilerProcess compiler;
  EXPECT_TRUE(steady_answer(compiler, source, options).succeeded);
  folder.write("dotcompute/kernel/random.hpp", "#error shadowed\n");
  EXPECT_THAT(steady_answer(compiler, source, options).log, HasSubstr("shadowed"));
}

}  // namespace
}  // namespace dc::test
