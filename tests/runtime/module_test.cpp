#include <chrono>

#include "fixture.hpp"

namespace dc::test {
namespace {

constexpr std::string_view kSource = R"(#include <dotcompute/kernel.hpp>
#ifndef BIAS
#define BIAS 0
#endif
DC_KERNEL void scale(dc::Context ctx, dc::Span<float> values, float factor) {
  values[ctx.global_id.x] = values[ctx.global_id.x] * factor + BIAS;
}
namespace image { DC_KERNEL void blur(dc::Context) {} DC_KERNEL void clear(dc::Context) {} }
namespace audio { DC_KERNEL void clear(dc::Context) {} }
)";

constexpr std::string_view kBadSource = "#include <dotcompute/kernel.hpp>\nDC_KERNEL void f(dc::Context) { oops; }\n";

CompileOptions with_bias(int bias) {
  CompileOptions options;
  options.defines = {"BIAS=" + std::to_string(bias)};
  return options;
}

std::string_view bundle_bytes() { return {kernels::add.bundle->bytes, kernels::add.bundle->size}; }

std::string real_compiler() { return installation() / "bin/dotcompute-compiler"; }

Runtime runtime_with_compiler(const std::string& path, std::chrono::milliseconds timeout = {}) {
  Options settings = options();
  settings.compiler = path;
  settings.compile_timeout = timeout;
  return Runtime{settings};
}

class Modules : public DeviceTest {};
DC_TEST_ON_EVERY_DEVICE(Modules);

TEST_P(Modules, CompiledAtRunTimeRunTheirOwnCodeEvenIfDropped) {
  auto values = runtime().buffer<float>({1, 2});
  for (int bias = 1; bias <= 3; ++bias) {
    queue().launch(runtime().compile(kSource, with_bias(bias)).kernel("scale"), Grid{2}, values, 2.0F);
    if (bias == 1) queue().wait();
  }
  EXPECT_THAT(values.to_vector(), ElementsAre(19, 27));
}

TEST_P(Modules, AreBuiltForTheBestAllowedTarget) {
  const KernelBuild build = runtime().compile(kSource).kernel("scale").build(device());
  EXPECT_EQ(build.target, device().info().targets.front());
  EXPECT_THAT(build.target, ::testing::EndsWith(GetParam().target));
  EXPECT_EQ(build.width > 1,
            device().info().kind != DeviceKind::Gpu && GetParam().backend != "opencl" && GetParam().target != "scalar");
  EXPECT_THAT(build.remark, IsEmpty());
}

TEST_P(Modules, ReadyCodeRunsWithNoCompilerPresent) {
  Options settings = runtime().options();
  settings.compiler = "/nonexistent/dotcompute-compiler";
  const Runtime bare{settings};
  const Queue own = bare.device(GetParam().device()).queue();
  std::vector<int> values{1, 2};
  if (GetParam().target == "scalar") {
    EXPECT_THAT([&] { own.launch(kernels::increase, Grid{2}, values, 1); },
                refuses<CompilationError>("'increase' has no ready code for", "-scalar", settings.compiler));
    return;
  }
  own.launch(kernels::increase, Grid{2}, values, 1);
  own.launch(bare.load(bundle_bytes()).kernel("increase"), Grid{2}, values, 10);
  EXPECT_THAT(values, ElementsAre(12, 13));
}

TEST(Module, FindsKernelsByNameAndDescribesThem) {
  const Module module = Runtime{options()}.compile(kSource);
  EXPECT_EQ(module.kernels().size(), 4U);
  EXPECT_EQ(module.kernel("blur").name(), "image::blur");
  EXPECT_EQ(module.kernel("audio::clear").name(), "audio::clear");
  EXPECT_THAT([&] { module.kernel("clear"); }, refuses("several", "image::clear", "audio::clear"));
  EXPECT_THAT([&] { module.kernel("lur"); }, refuses("no kernel 'lur'", "scale"));

  const std::vector<Parameter> parameters = module.kernel("scale").signature().parameters;
  ASSERT_EQ(parameters.size(), 2U);
  EXPECT_EQ(parameters[0].access, Access::ReadWrite);
  EXPECT_EQ(parameters[1].name, "factor");
}

TEST(Module, KeepsWarnings) {
  const Module module = Runtime{options()}.compile("#warning mind the gap\n" + std::string{kSource});
  EXPECT_THAT(module.log(), HasSubstr("mind the gap"));
}

TEST(Module, RefusesBytesThatAreNoBundle) {
  const Runtime runtime{options()};
  std::string damaged{bundle_bytes()};
  damaged[damaged.size() / 2] ^= 1;
  for (const std::string_view bytes : {std::string_view{}, kSource, bundle_bytes().substr(0, 100), {damaged}}) {
    EXPECT_THAT([&] { runtime.load(bytes); }, refuses("load: ", "bundle"));
  }
}

TEST(Compiler, AnErrorCarriesTheLogAndTheSource) {
  CompileOptions named;
  named.name = "broken.cpp";
  const auto error = caught<CompilationError>([&] { Runtime{options()}.compile(kBadSource, named); });
  EXPECT_THAT(error.log(), AllOf(HasSubstr("broken.cpp:2:"), HasSubstr("oops")));
  EXPECT_THAT(error.what(), HasSubstr(error.log()));
  EXPECT_EQ(error.source(), kBadSource);
}

TEST(Compiler, ValidatesWithoutThrowing) {
  const Runtime runtime{options()};
  EXPECT_TRUE(runtime.validate(kSource).ok);
  const SourceValidation bad = runtime.validate(kBadSource);
  EXPECT_FALSE(bad.ok);
  EXPECT_THAT(bad.log, HasSubstr("oops"));
}

TEST(Compiler, RefusesAnUnknownOptimizationLevel) {
  CompileOptions high;
  high.optimization = 4;
  EXPECT_THAT([&] { Runtime{options()}.compile(kSource, high); }, refuses("0 to 3"));
}

TEST(Compiler, WhenAbsentSaysWhereItWasSought) {
  EXPECT_THAT([] { runtime_with_compiler("/nonexistent/compiler").compile(kSource); },
              refuses<CompilationError>("/nonexistent/compiler", "No such file", "DOTCOMPUTE_COMPILER"));
}

TEST(Compiler, IsStartedOnceAndRestartedAfterACrash) {
  const TemporaryFolder folder;
  const std::string starts = folder.path().string() + "/starts";
  const Runtime runtime = runtime_with_compiler(folder.write("compiler", R"(#!/bin/sh
ulimit -c 0
starts="${0%/*}/starts"
if [ ! -e "$starts" ]; then printf x > "$starts"; echo 'last words' >&2; kill -SEGV $$; fi
printf x >> "$starts"
exec ')" + real_compiler() + "' \"$@\"\n"));
  EXPECT_THAT([&] { runtime.compile(kSource); },
              refuses<CompilationError>("crashed (Segmentation fault)", "last words"));
  EXPECT_TRUE(runtime.validate(kSource).ok);
  EXPECT_TRUE(runtime.validate(kSource).ok);
  EXPECT_EQ(std::filesystem::file_size(starts), 2U);
}

TEST(Compiler, IsStoppedAtItsTimeLimit) {
  const TemporaryFolder folder;
  const Runtime runtime =
      runtime_with_compiler(folder.write("compiler", "#!/bin/sh\nexec sleep 1000\n"), std::chrono::milliseconds{20});
  EXPECT_THAT([&] { runtime.compile(kSource); }, refuses<CompilationError>("time limit of 20 ms"));
  // Too large for the socket, so that it is the sending that stalls.
  EXPECT_THAT([&] { runtime.compile(std::string(8 << 20, ' ')); }, refuses<CompilationError>("time limit of 20 ms"));
}

TEST(Compiler, AnAnswerThatIsNoMessageIsAnError) {
  const TemporaryFolder folder;
  const Runtime runtime = runtime_with_compiler(folder.write("compiler", "#!/bin/sh\nseq 100\nexec sleep 1000\n"));
  EXPECT_THAT([&] { runtime.compile(kSource); }, refuses<CompilationError>("cannot be read"));
}

}  // namespace
}  // namespace dc::test
