/// Options, includes, and source files as people save them.
#include "support/device_test.hpp"
#include "support/process.hpp"

namespace dc::test {
namespace {

using ::testing::AllOf;
using ::testing::ElementsAre;
using ::testing::HasSubstr;
using ::testing::ThrowsMessage;

constexpr std::string_view kAnswer =
    "#include <dotcompute/kernel.hpp>\n// é\n"
    "DC_KERNEL void k(dc::Span<int> x) {\n  x[0] = ANSWER;\n}\n";

class Sources : public ::testing::Test {
 protected:
  int answer(std::string_view source) {
    std::vector<int> x(1);
    runtime.device("cpu").queue().launch(runtime.compile(source, settings).kernel("k"), Grid{1}, x);
    return x[0];
  }

  Runtime runtime{options()};
  CompileOptions settings;
  TemporaryFolder folder;
};

/// Every way to save ASCII `text` that editors offer.
std::vector<std::string> saved_forms(const std::string& text) {
  const auto with_line_ends = [&](const std::string& end) {
    std::string result;
    for (const char c : text) result += c == '\n' ? end : std::string{c};
    return result;
  };
  const auto widened = [&](std::string result, std::size_t before, std::size_t after) {
    for (const char c : with_line_ends("\r\n")) result += std::string(before, '\0') + c + std::string(after, '\0');
    return result;
  };
  return {"\xEF\xBB\xBF" + text,
          with_line_ends("\r\n"),
          with_line_ends("\r"),
          "// caf\xE9\n" + text,
          widened("\xFF\xFE", 0, 1),
          widened("\xFE\xFF", 1, 0),
          widened({"\xFF\xFE\0\0", 4}, 0, 3),
          widened("", 0, 1),
          widened("", 1, 0),
          text.substr(0, text.size() - 1)};
}

TEST_F(Sources, EncodingsAndLineEndsMakeNoDifference) {
  settings.name = folder.path() / "k.cpp";
  const auto sources = saved_forms(
      "#include <dotcompute/kernel.hpp>\n#include \"h.hpp\"\n"
      "DC_KERNEL void k(dc::Span<int> x) { // note\n  x[0] = kValue;\n}\n");
  for (std::size_t i = 0; i < sources.size(); ++i) {
    folder.write("h.hpp", saved_forms("// note\nconstexpr int kValue = " + std::to_string(i + 1) + ";\n")[i]);
    EXPECT_EQ(answer(sources[i]), i + 1);
  }
}

TEST_F(Sources, DefinesAndIncludePathsApply) {
  folder.write("with space/value.hpp", "#define ANSWER (BASE * FLAG + sizeof(TEXT))\n");
  settings.include_paths = {folder.path() / "with space"};
  settings.defines = {"BASE=30 + 8", "FLAG", "TEXT=\"-I x\""};
  EXPECT_EQ(answer("#include <value.hpp>\n" + std::string{kAnswer}), 43);
}

TEST_F(Sources, ShortDefinesDoNotBreakOurHeaders) {
  settings.defines = {"ANSWER=7", "A=1", "B=2", "C=3", "R=4", "T=float", "N=5", "U=6", "Type=int", "Real=float"};
  EXPECT_EQ(answer(kAnswer), 7);
}

TEST_F(Sources, ANameThatLooksLikeAFlagIsAName) {
  settings.name = "-fsyntax-only %0.cpp";
  EXPECT_THAT(runtime.validate(kAnswer, settings).log,
              HasSubstr("-fsyntax-only %0.cpp:4:10: error: use of undeclared"));
}

TEST_F(Sources, AnErrorInAHeaderNamesTheHeader) {
  folder.write("h.hpp", "inline int counter;\ninline int next() {\n  return ++counter;\n}\n");
  settings.include_paths = {folder.path()};
  settings.defines = {"ANSWER=next()"};
  for (const bool debug_info : {false, true}) {
    settings.debug_info = debug_info;
    EXPECT_THAT(runtime.validate("#include <h.hpp>\n" + std::string{kAnswer}, settings).log,
                HasSubstr((folder.path() / "h.hpp").string() + ":3:10: error: a kernel cannot use the mutable global"));
  }
}

TEST_F(Sources, LineDirectivesAreHonoured) {
  settings.defines = {"ANSWER=*new int"};
  EXPECT_THAT(runtime.validate("#line 100 \"model.dsl\"\n" + std::string{kAnswer}, settings).log,
              HasSubstr("model.dsl:103:10: error: a kernel cannot allocate"));
}

TEST_F(Sources, WrongOptionsAreNamed) {
  settings.defines = {"ANSWER=1"};
  settings.targets = {"avx3"};
  EXPECT_THAT([&] { answer(kAnswer); }, ThrowsMessage<Error>(AllOf(HasSubstr("'avx3'"), HasSubstr("avx512"))));
  settings.targets = {};
  settings.optimization = 4;
  EXPECT_THAT([&] { answer(kAnswer); }, ThrowsMessage<Error>(HasSubstr("4")));
}

TEST_F(Sources, SignaturesDescribeStructsAndUnusedTemplateElements) {
  const Module module = runtime.compile(R"(#include <dotcompute/kernel.hpp>
#include <array>
#include <complex>
namespace geo { struct P { float x; char tag[3]; }; struct Q : P { P more[2]; std::array<short, 2> s; }; }
DC_KERNEL void k(char, dc::Context, dc::Out<std::complex<float>> z, geo::Q q) {})");
  const Signature signature = module.kernel("k").signature();
  ASSERT_EQ(signature.parameters.size(), 3U);
  EXPECT_EQ(signature.parameters[0].name, "arg0");
  EXPECT_EQ(signature.parameters[1].access, Access::Overwrite);
  EXPECT_THAT(signature.parameters[1].type.fields,
              ElementsAre(Field{"real", Scalar::Float32, 0, 1}, Field{"imag", Scalar::Float32, 4, 1}));
  EXPECT_EQ(signature.parameters[2].type.name, "geo::Q");
  EXPECT_THAT(signature.parameters[2].type.fields,
              ::testing::IsSupersetOf({Field{"tag", Scalar::Int8, 4, 3}, Field{"more[1].x", Scalar::Float32, 16, 1},
                                       Field{"s", Scalar::Int16, 24, 2}}));
}

TEST_F(Sources, AKernelThatIsNotVectorisedSaysWhy) {
  const Module module = runtime.compile(R"(#include <dotcompute/kernel.hpp>
DC_KERNEL void plain(dc::Context ctx, dc::Span<int> x) { x[ctx.global_id.x] = 1; }
DC_KERNEL void large(dc::Span<int> x) { int a[100000]; a[x[0]] = 1; x[1] = a[x[2]]; }
DC_KERNEL void tangled(dc::Span<int> x) {
  int i = x[0];
  if (x[1]) goto inside;
  for (; i < x[2]; ++i) { x[i] = 0; inside: x[i + 1] += x[x[i]]; }
})");
  const Device cpu = runtime.device("cpu");
  EXPECT_GE(module.kernel("plain").build(cpu).width, 4U);
  EXPECT_EQ(module.kernel("plain").build(cpu).remark, "");
  EXPECT_EQ(module.kernel("large").build(cpu).width, 1U);
  EXPECT_THAT(module.kernel("large").build(cpu).remark, HasSubstr("local variables take 400000 bytes"));
  EXPECT_THAT(module.kernel("tangled").build(cpu).remark, HasSubstr("jumps into a loop"));
}

TEST_F(Sources, AttributesMayDependOnTemplateParameters) {
  const Module module = runtime.compile(R"(#include <dotcompute/kernel.hpp>
constexpr const char* kNames[] = {"none", "one", "two", "three"};
template <int N> DC_KERNEL DC_NAME(kNames[N]) DC_GROUP_SIZE(4 * N, N) DC_VECTOR_WIDTH(1 << N) void k() {}
template <> DC_GROUP_SIZE(5) void k<3>() {}
DC_INSTANTIATE(first, k<1>);
template void k<2>();
DC_KERNEL DC_SERIAL DC_BACKENDS(my-plugin,cpu) void declared();
DC_SERIAL DC_GROUP_SIZE(2, 3, 4) void declared() {})");
  EXPECT_EQ(module.kernel("one").signature().attributes, (Attributes{{4, 1, 1}, {}, 2, false}));
  EXPECT_EQ(module.kernel("two").signature().attributes, (Attributes{{8, 2, 1}, {}, 4, false}));
  EXPECT_EQ(module.kernel("three").signature().attributes, (Attributes{{5, 1, 1}, {}, 8, false}));
  EXPECT_EQ(module.kernel("declared").signature().attributes, (Attributes{{2, 3, 4}, {"my-plugin", "cpu"}, 0, true}));
}

TEST_F(Sources, OnlySharedMemoryThatTheAuthorSizedNeedsAGroupSize) {
  const Module module = runtime.compile(R"(#include <dotcompute/kernel.hpp>
#include <array>
struct Cell { int count = 3; };
DC_SHARED Cell everywhere[4];
int helper(int i) { DC_SHARED std::array<Cell, 4> cells; cells[i].count = i; return cells[i].count; }
DC_KERNEL void through_helper(dc::Span<int> x) { x[0] = [&] { return helper(x[1]); }(); }
DC_KERNEL void global(dc::Span<int> x) { everywhere[2].count = x[0]; }
DC_KERNEL void parameter(dc::Shared<int> s) {}
DC_KERNEL void library(dc::Context ctx, dc::Span<int> x) { x[0] = dc::group_sum(ctx, 1); }
DC_KERNEL void plain(dc::Span<int> x) { x[0] = 1; })");
  for (const Kernel& kernel : module.kernels()) {
    EXPECT_EQ(kernel.signature().needs_group_size, kernel.name() != "library" && kernel.name() != "plain")
        << kernel.name();
  }
  EXPECT_EQ(module.kernels().size(), 5U);
}

}  // namespace
}  // namespace dc::test
