/// Whenever two launches are fused, a walk over all their items must find no element that two items share. Nothing
/// runs, so this also finds a false proof whose race a device would happen to win.
#include <map>
#include <random>
#include <set>

#include "fixture.hpp"

namespace dc::test {
namespace {

/// Both a host function and kernel source.
#define DC_PATTERN_SOURCE(...) \
  __VA_ARGS__                  \
  constexpr const char* kPatternSource = #__VA_ARGS__;

// clang-format off
DC_PATTERN_SOURCE(
struct Pattern { int base, x, y, local, group, step, turns, low, high; };
template <int Form, class Visit>
void walk(const Pattern& p, int x, int y, int local, int group, const Visit& visit) {
  if (x < p.low || x >= p.high) return;
  const int start = p.base + p.y * y + (Form == 1 ? p.local * local + p.group * group : p.x * x);
  if (Form == 2) visit(static_cast<unsigned char>(start));
  if (Form == 3) for (int i = start; i < (start + p.turns < p.high ? start + p.turns : p.high); ++i) visit(i);
  if (Form == 4) for (int i = start; i < 40 * p.turns; i += p.step) visit(i);
  if (Form < 2) for (int k = 0; k < p.turns; ++k) visit(start + k * p.step);
}
)
// clang-format on

constexpr const char* kPatternKernels = R"(
template <int Form>
DC_KERNEL void touch(dc::Context ctx, dc::Span<int> data, Pattern p) {
  walk<Form>(p, ctx.global_id.x, ctx.global_id.y, ctx.local_id.x, ctx.group_id.x, [&](int i) { data[i] = 1; });
}
DC_INSTANTIATE(touch0, touch<0>); DC_INSTANTIATE(touch1, touch<1>); DC_INSTANTIATE(touch2, touch<2>);
DC_INSTANTIATE(touch3, touch<3>); DC_INSTANTIATE(touch4, touch<4>);
)";

using Owners = std::map<int, std::set<int>>;

Owners owners_of(int form, const Pattern& pattern, int width, int height, int group) {
  using Visit = std::function<void(int)>;
  constexpr std::array kWalks{walk<0, Visit>, walk<1, Visit>, walk<2, Visit>, walk<3, Visit>, walk<4, Visit>};
  Owners owners;
  for (int item = 0; item < width * height; ++item) {
    const int x = item % width;
    kWalks.at(form)(pattern, x, item / width, x % group, x / group, [&](int element) { owners[element].insert(item); });
  }
  return owners;
}

class Proofs : public CpuTest {};

TEST_F(Proofs, AgreeWithAWalkOverEveryItem) {
  const Module module =
      runtime.compile(std::string{"#include <dotcompute/kernel.hpp>\n"} + kPatternSource + kPatternKernels);
  auto data = runtime.buffer<int>(1);
  std::mt19937 engine{1};
  const auto one_of = [&](std::initializer_list<int> choices) { return choices.begin()[engine() % choices.size()]; };
  std::array<int, 5> fused{};
  int refused = 0;
  for (int trial = 0; trial < 20000; ++trial) {
    const int width = one_of({1, 4, 7, 8, 12});
    const int height = one_of({1, 1, 2, 3});
    const int group = one_of({2, 4});
    const auto pattern = [&] {
      return Pattern{one_of({0, 0, 1, 2, 4, 250}),   one_of({1, 1, 2, 3, -1, -3, 0, 32}),
                     one_of({0, 1, 7, 12, 36, -40}), one_of({1, 2, -1, 0}),
                     one_of({4, 8, 12, 1}),          one_of({1, 1, 2, 4, 8, 12, 24}),
                     one_of({0, 1, 2, 3}),           one_of({0, 0, 1, 5}),
                     one_of({99, 99, 7, 3})};
    };
    const Pattern first = pattern();
    // Mostly alike, or nothing would ever fuse.
    auto numbers = std::bit_cast<std::array<int, 9>>(first);
    const auto others = std::bit_cast<std::array<int, 9>>(pattern());
    for (std::size_t i = 0; i < numbers.size(); ++i) numbers[i] = engine() % 5 == 0 ? others[i] : numbers[i];
    const auto second = std::bit_cast<Pattern>(numbers);
    const int first_form = trial % 5;
    const int second_form = engine() % 4 == 0 ? one_of({0, 1, 2, 3, 4}) : first_form;

    const Graph graph{cpu};
    const Grid grid = Grid{width, height}.group(group, 1);
    graph.launch(module.kernel("touch" + std::to_string(first_form)), grid, data, first);
    graph.launch(module.kernel("touch" + std::to_string(second_form)), grid, data, second);
    if (graph.build().steps.size() != 1) {
      ++refused;
      continue;
    }
    const Owners later = owners_of(second_form, second, width, height, group);
    bool shares = false;
    for (const auto& [element, items] : owners_of(first_form, first, width, height, group)) {
      if (!later.contains(element)) continue;
      ASSERT_TRUE(items.size() == 1 && items == later.at(element)) << "trial " << trial << ", element " << element;
      shares = true;
    }
    fused.at(first_form) += shares ? 1 : 0;
  }
  EXPECT_THAT(fused, Each(::testing::Gt(100)));
  EXPECT_GT(refused, 1000);
}

}  // namespace
}  // namespace dc::test
