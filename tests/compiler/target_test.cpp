/// Targets that the machine under test need not be able to run.
#include <cstdlib>

#include "bundle/bundle.hpp"
#include "language/random/kernel.hpp"
#include "runtime/compiler_process.hpp"
#include "support/device_test.hpp"
#include "support/process.hpp"

namespace dc::test {
namespace {

using ::testing::AllOf;
using ::testing::HasSubstr;
using ::testing::Not;

bundle::Reply compile(const std::string& source, const std::string& target,
                      bundle::Request::Action action = bundle::Request::Action::Bundle) {
  bundle::Request request;
  request.action = action;
  request.input = source;
  request.options.targets = {target};
  return detail::CompilerProcess{installation() / "bin/dotcompute-compiler"}.send(request);
}

/// An arm64 program that runs each of `KERNELS` both as compiled into it and from the image that it is given.
constexpr const char* kEmulatedMain = R"(
#include <dlfcn.h>
#include <dotcompute/code_abi.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
u8 bytes[INPUTS];
u32 words[INPUTS], expected[OUTPUTS], actual[OUTPUTS];
template <class Kernel> bool differs(void* image, const char* symbol, Kernel kernel) {
  struct alignas(64) { long bytes = INPUTS, words = INPUTS, out = OUTPUTS; int n; u32 seed; } scalars;
  scalars.n = 1 + rand() % 200;
  scalars.seed = rand();
  for (long y = 0; y < 2; ++y)
    for (long x = 0; x < 117; ++x)
      kernel({{x, y, 0}, {x % 20, 0, 0}, {x / 20, y, 0}, {20, 1, 1}, {6, 2, 1}, {117, 2, 1}}, {bytes, INPUTS},
             {words, INPUTS}, {expected, OUTPUTS}, scalars.n, scalars.seed);
  void* bindings[] = {bytes, words, actual};
  const dc_cpu_launch launch{{117, 2, 1}, {20, 1, 1}, {6, 2, 1}, bindings, &scalars, nullptr, 0};
  const dc_cpu_box boxes[] = {{{0, 0, 0}, {60, 2, 1}}, {{60, 0, 0}, {117, 2, 1}}};
  for (const dc_cpu_box& box : boxes) ((dc_cpu_entry)dlsym(image, symbol))(&launch, &box);
  return memcmp(expected, actual, sizeof actual) != 0 && puts(symbol);
}
int main(int, char** arguments) {
  for (int i = 0; i < INPUTS; ++i) bytes[i] = rand(), words[i] = 3u * rand();
  void* image = dlopen(arguments[1], RTLD_NOW);
  return image == nullptr ? puts(dlerror()) : KERNELS;
})";

TEST(Neon, RandomKernelsRunUnderEmulation) {
  std::string source = device_prelude();
  for (std::uint32_t seed = 0; seed < 72; seed += 3) source += random_kernel(seed).device_source();  // Without groups.
  const bundle::Reply reply = compile(source, "neon");
  ASSERT_TRUE(reply.succeeded) << reply.log;
  const bundle::Image image = bundle::read_bundle(reply.output).images.at(0);
  std::string kernels = "-DKERNELS=0";
  for (const bundle::Entry& entry : image.entries) {
    EXPECT_GE(entry.width, 4U) << entry.remark;
    kernels += " || differs(image, \"" + entry.symbol + "\", " + entry.kernel + ")";
  }

  const TemporaryFolder folder;
  const std::string program = folder.path() / "program";
  ASSERT_TRUE(succeeds({"clang-19", "--target=aarch64-linux-gnu", "-fuse-ld=lld", "-std=c++20", "-w", "-fno-exceptions",
                        "-nostdinc++", "-idirafter", installation() / "lib/dotcompute/include", kernels,
                        "-DINPUTS=" + std::to_string(kInputSize), "-DOUTPUTS=" + std::to_string(output_size(117 * 2)),
                        folder.write("main.cpp", source + kEmulatedMain), "-lm", "-o", program}))
      << "scripts/setup installs the cross compiler";
  EXPECT_TRUE(
      succeeds({"qemu-aarch64", "-L", "/usr/aarch64-linux-gnu", program, folder.write("image.so", image.code)}));
}

constexpr const char* kTwoKernels = R"(#include <dotcompute/kernel.hpp>
DC_KERNEL void plain(dc::Context ctx, dc::Span<float> x) { x[ctx.global_id.x] = dc::sqrt(x[0]); }
DC_KERNEL void wave(dc::Context ctx, dc::Span<float> x) { x[ctx.global_id.x] = dc::sin(x[ctx.global_id.x]); })";

TEST(Cpu, EachInstructionSetCallsItsOwnMathsAndRegisters) {
  const auto assembly = [](const char* target) {
    return compile(kTwoKernels, target, bundle::Request::Action::Assembly).output;
  };
  EXPECT_THAT(assembly("sse2"), AllOf(HasSubstr("sinf4_u10sse2"), Not(HasSubstr("%ymm"))));
  EXPECT_THAT(assembly("avx2"), AllOf(HasSubstr("sinf8_u10avx2"), HasSubstr("%ymm"), Not(HasSubstr("%zmm"))));
  EXPECT_THAT(assembly("avx512"), AllOf(HasSubstr("sinf16_u10avx512f"), HasSubstr("%zmm")));
  EXPECT_THAT(assembly("neon"), AllOf(HasSubstr("sinf4_u10advsimd"), HasSubstr(".4s")));
}

TEST(Cpu, AKernelThatOnlyStreamsKeepsToNarrowRegisters) {
  const char* copy =
      "#include <dotcompute/kernel.hpp>\n"
      "DC_KERNEL void k(dc::Context ctx, dc::Span<float> a, dc::Span<float> b) { a[ctx.global_id.x] += "
      "b[ctx.global_id.x]; }";
  EXPECT_THAT(compile(copy, "avx512", bundle::Request::Action::Assembly).output,
              AllOf(HasSubstr("%ymm"), Not(HasSubstr("%zmm"))));
}

TEST(Ptx, AVisibleZeroDivisorLeavesTheStoresAroundIt) {
  const char* source =
      "#include <dotcompute/kernel.hpp>\nint mean(int sum, int count) { return sum / count; }\n"
      "DC_KERNEL void k(dc::Span<int> x) { x[0] = 7; if (mean(x[1], 0) > 3) x[1] = 0; }";
  EXPECT_THAT(compile(source, "sm_70", bundle::Request::Action::Assembly).output, HasSubstr("st.global"));
}

TEST(Ptx, SwapsAtomicallyOnlyWhereTheAddressMayBeShared) {
  const auto ptx_for = [](const std::string& address) {
    const std::string source = R"(#include <dotcompute/kernel.hpp>
DC_KERNEL void k(dc::Span<int> x) {
  int own[4] = {1, 2, 3, 4}, other[4] = {}, expected = 3;
  __atomic_compare_exchange_n()" +
                               address + R"(, &expected, 9, false, __ATOMIC_SEQ_CST, __ATOMIC_SEQ_CST);
  x[0] = expected + own[x[2]] + other[x[2]];
})";
    return compile(source, "sm_70", bundle::Request::Action::Assembly).output;
  };
  EXPECT_THAT(ptx_for("x[0] ? &own[x[1]] : &other[x[1]]"), AllOf(HasSubstr("st.global"), Not(HasSubstr("atom."))));
  EXPECT_THAT(ptx_for("x[0] ? &own[x[1]] : &x[3]"), AllOf(HasSubstr("isspacep.local"), HasSubstr("atom.")));
}

TEST(Ptx, LoadsAtomicallyFromWhatTheKernelDoesNotWrite) {
  const auto ptx_for = [](const std::string& element) {
    const std::string source = R"(#include <dotcompute/kernel.hpp>
constexpr int kTable[4] = {1, 7, 3, 9};
DC_KERNEL void k(dc::Span<int> x) { x[0] = dc::atomic_load()" +
                               element + "); }";
    return compile(source, "sm_70", bundle::Request::Action::Assembly).output;
  };
  EXPECT_THAT(ptx_for("kTable[x[1]]"), AllOf(HasSubstr("st.global"), Not(HasSubstr("ld.volatile"))));
  EXPECT_THAT(ptx_for("x[2] ? kTable[x[1]] : x[3]"), HasSubstr("ld.volatile"));
}

TEST(Ptx, TakesATableOfStrings) {
  const char* source = R"(#include <dotcompute/kernel.hpp>
constexpr const char* kWords[] = {"ab", "cd", "ef"};
DC_KERNEL void k(dc::Span<int> x) { x[0] = kWords[x[1]][x[2]]; })";
  const bundle::Reply reply = compile(source, "sm_70", bundle::Request::Action::Assembly);
  EXPECT_THAT(reply.output, HasSubstr(".u64 data_0[3] = {generic(")) << reply.log;
}

TEST(Ptx, WithoutLibdeviceOnlyKernelsThatNeedItAreLeftOut) {
  ::setenv("DOTCOMPUTE_LIBDEVICE", "/absent/libdevice.10.bc", 1);
  const bundle::Reply by_default = compile(kTwoKernels, "default");
  const bundle::Reply by_name = compile(kTwoKernels, "sm_80");
  ::unsetenv("DOTCOMPUTE_LIBDEVICE");

  ASSERT_TRUE(by_default.succeeded) << by_default.log;
  EXPECT_THAT(by_default.log, HasSubstr("kernels.cpp:3:1: remark: kernel 'wave' needs CUDA's maths library"));
  const bundle::Bundle all = bundle::read_bundle(by_default.output);
  const auto found = std::ranges::find(all.images, "sm_70", &bundle::Image::target);
  ASSERT_NE(found, all.images.end());
  const bundle::Image& ptx = *found;
  ASSERT_EQ(ptx.entries.size(), 1U);
  EXPECT_EQ(ptx.entries[0].kernel, "plain");
  EXPECT_THAT(ptx.code, AllOf(HasSubstr(".target sm_70\n"), HasSubstr("sqrt.rn.f32"), HasSubstr(".loc")));
  EXPECT_FALSE(by_name.succeeded);
  EXPECT_THAT(by_name.log, HasSubstr("DOTCOMPUTE_LIBDEVICE"));
}

}  // namespace
}  // namespace dc::test
