#include "fixture.hpp"
#include "kernels.dc.hpp"

namespace dc::test {
namespace {

constexpr auto kBounds = Finding::Kind::OutOfBounds;

class Bounds : public Checking {};
INSTANTIATE_TEST_SUITE_P(, Bounds, ::testing::ValuesIn(configurations_named({"cpu", "discrete", "cuda"})),
                         ::testing::PrintToStringParamName());

TEST_P(Bounds, AGeneratedKernelsFindingSaysEverythingAndTheQueueGoesOn) {
  const auto in = runtime().buffer(std::vector<int>(100, 7));
  auto out = runtime().buffer(std::vector<int>(100, 1));
  try {
    queue().launch(kernels::copy_next, Grid{100}, in, out).wait();
    FAIL() << "nothing was found";
  } catch (const CheckError& error) {
    ASSERT_EQ(error.findings().size(), 1);
    const Finding& finding = error.findings()[0];
    EXPECT_EQ(finding.kind, kBounds);
    EXPECT_EQ(finding.kernel, "copy_next");
    EXPECT_EQ(finding.variable, "in");
    EXPECT_EQ(finding.index, 100);
    EXPECT_EQ(finding.size, 100);
    EXPECT_EQ(finding.count, 1);
    EXPECT_FALSE(finding.step.writes);
    EXPECT_EQ(error.item().x, 99);
    EXPECT_THAT(error.location(), HasSubstr("checking/kernels.cpp:6:"));
    EXPECT_EQ(error.what(), error.location() +
                                ": out of bounds: item (99, 0, 0) reads 'in' at index 100, where the size is 100, in "
                                "kernel 'copy_next' on " +
                                device().info().id);
  }
  EXPECT_EQ(out.get(98), 7);
  EXPECT_EQ(out.get(99), 0);
  EXPECT_NO_THROW(queue().launch(kernels::copy_next, Grid{99}, in, out).wait());
}

TEST_P(Bounds, NoKindOfBadAccessTouchesMemory) {
  const std::string source = R"(struct Pair { int a, b; };
DC_KERNEL void stray(dc::Span<int> out, dc::Span<int> empty, int n) {
  out[n] = 1;
  out[-1] = 2;
  out[1L << 62] = 3;
  out.data()[n] = 4;
  out.slice(1, 2)[2] = 5;
  out.slice(2, 100)[n - 2] = 6;
  dc::atomic_add(out[n], 7);
  dc::atomic_compare_exchange(out[n], 0, 8);
  __builtin_memset(&out[1], 9, 4 * n);
  *reinterpret_cast<Pair*>(&out[n - 1]) = *reinterpret_cast<Pair*>(&out[0]);
  empty[0] = 10;
  for (int* p = out.begin(); p <= out.end(); ++p) *p = 0;
  *(n > 1 ? out.end() : empty.data()) = 11;
  dc::Span<int> both[] = {empty, out};
  both[n / 4].data()[n] = 12;
})";
  for (const int level : {0, 3}) {
    auto all = runtime().buffer(std::vector{-1, -1, 0, 0, 0, 0, -1, -1});
    EXPECT_THAT(check(compile(source, level), Grid{1}, all.slice(2, 4), all.slice(0, 0), 4),
                ElementsAre(found(kBounds, 3, "writes 'out' at index 4, where the size is 4"),
                            found(kBounds, 4, "index -1,"), found(kBounds, 5, "index 4611686018427387904,"),
                            found(kBounds, 6, "element 4 of 'out', which has 4"),
                            found(kBounds, 7, "index 2, where the size is 2"), found(kBounds, 8, "element 4 of 'out'"),
                            found(kBounds, 9, "index 4"), found(kBounds, 10, "index 4"),
                            found(kBounds, 11, "element 4 of 'out'"), found(kBounds, 12, "element 4 of 'out'"),
                            found(kBounds, 13, "'empty' at index 0"), found(kBounds, 14, "element 4 of 'out'"),
                            found(kBounds, 15, "element 4 of 'out'"), found(kBounds, 17, "element 4 of 'out'")));
    EXPECT_THAT(all.to_vector(), ElementsAre(-1, -1, 0, 0, 0, 0, -1, -1));
  }
}

TEST_P(Bounds, AnAddressThatIsNotAccessedIsNoFinding) {
  const Kernel kernel = compile(R"(#include <algorithm>
DC_KERNEL void fine(dc::Span<int> low, dc::Span<int> high, int n) {
  std::fill(&low[0], &low[low.size()], 1);
  int* end = &low[n];
  end[-1] += 1;
  for (int* p = &low[n]; p != low.begin();) *--p += 10;
  __builtin_memcpy(&low[n], &high[n], n - 4);
  int* ends[] = {low.end(), high.end()};
  ends[n - 4][-2] += 100;
  int grid[2][4] = {};
  (&grid[0][0])[n + 1] = 5;
  high[0] = *std::max_element(&grid[1][0], &grid[1][n]);
})");
  auto all = runtime().buffer<int>(8);
  EXPECT_THAT(check(kernel, Grid{1}, all.slice(0, 4), all.slice(4, 4), 4), IsEmpty());
  EXPECT_THAT(all.to_vector(), ElementsAre(11, 11, 111, 12, 5, 0, 0, 0));
}

TEST_P(Bounds, LocalConstantAndMemberArraysAreChecked) {
  const Kernel kernel = compile(R"(struct Row { int cells[3]; int after; };
constexpr int kTable[] = {1, 2, 3};
int pick(const int* from, int i) { return from[i]; }
DC_KERNEL void stray(dc::Span<int> out, int n) {
  int local[3] = {};
  local[n] = 1;
  out[0] = pick(kTable, n) + local[n - 1];
  reinterpret_cast<Row*>(out.data())->cells[n] = 2;
  out[1] = *reinterpret_cast<int*>(4096L * n);
})");
  auto out = runtime().buffer<int>(4);
  EXPECT_THAT(check(kernel, Grid{1}, out, 3),
              ElementsAre(found(kBounds, 6, "'local' at index 3"), found(kBounds, 3, "element 3 of 'kTable'"),
                          found(kBounds, 8, "'out' at index 3, where the size is 3"),
                          found(kBounds, 9, "a pointer that leads to no parameter or variable")));
  EXPECT_THAT(out.to_vector(), Each(0));
}

TEST_P(Bounds, EachAxisOfAViewIsChecked) {
  const Kernel kernel = compile(R"(DC_KERNEL void stray(dc::Span2D<int> image, dc::Span3D<int> volume, int n) {
  image(0, n) = 1;
  image(-1, n - 1) = 2;
  image.row(n)[n - 2] = 3;
  volume(n, 0, 1) = 4;
  volume(0, n, 1) = 5;
  image(1, 1) = image.row(n).size() + volume(1, 1, 1);
})");
  auto cells = runtime().buffer<int>(8);
  EXPECT_THAT(check(kernel, Grid{1}, cells.slice(0, 4).view(2, 2), cells.view(2, 2, 2), 2),
              ElementsAre(found(kBounds, 2, "'image' at index 2 along x"), found(kBounds, 3, "index -1 along y"),
                          found(kBounds, 4, "index 2 along y"), found(kBounds, 5, "'volume' at index 2 along z"),
                          found(kBounds, 6, "index 2 along y")));
  EXPECT_THAT(cells.to_vector(), ElementsAre(0, 0, 0, 2, 0, 0, 0, 0));
}

TEST_P(Bounds, ASerialKernelNamesItsItemAndHasNoRaces) {
  const Kernel kernel = compile(
      "DC_KERNEL DC_SERIAL void scan(dc::Context ctx, dc::Span<int> sums) {\n"
      "sums[ctx.global_id.x + 1] = sums[ctx.global_id.x] + 1; }");
  auto sums = runtime().buffer<int>(500);
  EXPECT_THAT(check(kernel, Grid{500}, sums), ElementsAre(found(kBounds, 2, "item (499, 0, 0) writes")));
  EXPECT_EQ(sums.get(499), 499);
}

TEST_P(Bounds, ALoopThatWaitsForAValueBeyondTheEndStops) {
  const Kernel kernel =
      compile("DC_KERNEL void seek(dc::Span<int> in) { int i = 0; while (in[i] != 7) ++i; in[0] = i; }");
  EXPECT_THAT(check(kernel, Grid{1}, runtime().buffer<int>(4)), ElementsAre(found(kBounds, 1, "(1024 times)")));
  EXPECT_NO_THROW(queue().wait());
}

TEST_P(Bounds, LaunchesBeforeOneWaitMakeOneErrorWithOneFindingForEachPlace) {
  const auto in = runtime().buffer<int>(10);
  auto out = runtime().buffer<int>(1000);
  for (int i = 0; i < 3; ++i) queue().launch(kernels::copy_next, Grid{1000}, in, out);
  queue().launch(compile("DC_KERNEL void other(dc::Span<int> out) { out[-1] = 0; }"), Grid{1}, out);
  EXPECT_THAT(
      [&] { queue().wait(); },
      ThrowsMessage<CheckError>(::testing::MatchesRegex("[^\n]*'copy_next'[^\n]*.2973 times.\n[^\n]*'other'[^\n]*")));
  EXPECT_NO_THROW(queue().wait());
}

TEST_P(Bounds, FindingsAreBounded) {
  std::string source = "DC_KERNEL void many(dc::Span<int> out) {\n";
  for (int i = 0; i < 100; ++i) source += "out[1] = 1;\n";
  EXPECT_EQ(check(compile(source + "}"), Grid{50}, runtime().buffer<int>(1)).size(), 64);
}

TEST_P(Bounds, AFindingReachesWhateverWaitsForTheResults) {
  const auto in = runtime().buffer<int>(4);
  auto middle = runtime().buffer<int>(4);
  auto out = runtime().buffer<int>(4);
  queue().launch(kernels::copy_next, Grid{4}, in, middle);
  EXPECT_THROW(middle.get(0), CheckError);

  const Queue other = device().queue();
  queue().launch(kernels::copy_next, Grid{4}, in, middle);
  other.launch(kernels::copy_next, Grid{3}, middle, out);
  EXPECT_THROW(other.wait(), CheckError);
}

TEST_P(Bounds, PrintfAndAssertStillWork) {
  const Kernel kernel = compile(R"(#include <cassert>
DC_KERNEL void both(dc::Span<const char> text) {
  dc::printf("%s %d", text.data(), text[2]);
  assert(text.empty());
})");
  const auto text = runtime().buffer(std::vector{'a', 'b', 'c', '\0'});
  EXPECT_THAT([&] { queue().launch(kernel, Grid{1}, text.slice(0, 2)).wait(); },
              ::testing::Throws<CheckError>(::testing::AllOf(
                  ::testing::Property(&CheckError::findings, ElementsAre(found(kBounds, 3, "'text' at index 2"))),
                  ::testing::Property(&CheckError::what, HasSubstr("text.empty()")))));
  EXPECT_THAT(printed, ElementsAre("ab 0"));
}

TEST_P(Bounds, OneModuleServesARuntimeThatChecksAndOneThatDoesNot) {
  const Kernel kernel = compile("DC_KERNEL void poke(dc::Span<int> out) { out.slice(0, 1)[1] = 5; }");
  const Runtime plain{unchecked()};
  auto out = runtime().buffer<int>(2);
  EXPECT_EQ(check(kernel, Grid{1}, out).size(), 1);
  EXPECT_EQ(out.get(1), 0);
  plain.device(GetParam().backend).queue().launch(kernel, Grid{1}, out).wait();
  EXPECT_EQ(out.get(1), 5);
}

TEST_P(Bounds, SaysThatItNeedsTheCompiler) {
  Options without = settings();
  without.compiler = "/nonexistent/compiler";
  restart(without);
  auto out = runtime().buffer<int>(2);
  EXPECT_THAT(
      [&] { queue().launch(kernels::copy_next, Grid{1}, out, out); },
      ThrowsMessage<CompilationError>(HasSubstr("checked mode needs the compiler, to build kernel 'copy_next'")));
}

}  // namespace
}  // namespace dc::test
