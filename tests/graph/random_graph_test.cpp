/// Seeded graphs must give the same bits fused, unfused and as plain launches. DOTCOMPUTE_TEST_SEED and
/// DOTCOMPUTE_TEST_GRAPHS choose others.
#include <cstdlib>
#include <random>

#include "fixture.hpp"

namespace dc::test {
namespace {

/// Buffers hold bits, which `real` takes to a number from 1 to 2, so that no NaN arises.
constexpr const char* kRandomKernels = R"(
#include <dotcompute/kernel.hpp>
using In = dc::Span<const unsigned>;
using To = dc::Span<unsigned>;
static float real(unsigned bits) { return __builtin_bit_cast(float, (bits & 0x7FFFFF) | 0x3F800000); }
static unsigned bits(float value) { return __builtin_bit_cast(unsigned, value); }
#define KERNEL(name, Written) DC_KERNEL void name(dc::Context ctx, In a, In b, Written to, int k)
#define I ctx.global_id.x
KERNEL(mix, dc::Out<unsigned>) { to[I] = a[I] * 31 + (b[I] ^ k); }
KERNEL(reals, To) { const int i = I; if (i < to.size()) to[i] = bits(real(a[i]) * real(b[i]) + 0.1f * k); }
KERNEL(update, To) { to[I] += a[I] >> 3; }
KERNEL(sometimes, To) { if (a[I] % 3 == 0) to[I] = b[I] + k; }
KERNEL(tail, To) { if (I >= k) to[I] = a[I] - b[I]; }
KERNEL(pairs, To) { if (2 * I + 1 < to.size()) { const unsigned x = a[2 * I], y = a[2 * I + 1]; to[2 * I] = y; to[2 * I + 1] = x + k; } }
KERNEL(local, To) { to[I] = a[I] + ctx.local_id.x; }
KERNEL(stencil, To) { to[I] = a[dc::max(I - 1, 0)] + 2 * a[I] + b[dc::min(I + 1, b.size() - 1)]; }
KERNEL(shift, To) { if (I + k < a.size()) to[I] = a[I + k]; }
KERNEL(backwards, To) { to[to.size() - 1 - I] = a[a.size() - 1 - I] + 1; }
KERNEL(gather, To) { to[I] = a[b[I] % a.size()]; }
KERNEL(tally, To) { dc::atomic_add(to[a[I] % 7], b[I]); }
)";

struct RandomKernel {
  const char* name;
  bool may_alias;  ///< Whether its output can be exactly one of its inputs without a race.
};
constexpr RandomKernel kKinds[] = {{"mix", true},    {"reals", true},     {"update", true},  {"sometimes", true},
                                   {"tail", true},   {"pairs", true},     {"local", true},   {"stencil", false},
                                   {"shift", false}, {"backwards", true}, {"gather", false}, {"tally", false}};

constexpr int kBuffers = 6;
constexpr int kFirstTemporary = 4;
constexpr int kSlack = 3;

struct RandomNode {
  int kind;  ///< Beyond `kKinds`: a copy, then a fill.
  std::array<int, 3> buffers;
  std::array<int, 3> starts;
  int count;
  int k;
};

struct RandomGraph {
  explicit RandomGraph(std::uint32_t seed) {
    std::mt19937 engine{seed};
    const auto below = [&](int limit) { return static_cast<int>(engine() % limit); };
    count = 70 + below(2000);
    const int kinds = static_cast<int>(std::size(kKinds));
    // Each temporary is written whole first, and then used only in that part.
    for (int buffer = kFirstTemporary; buffer < kBuffers; ++buffer) {
      nodes.push_back({0, {below(kFirstTemporary), below(kFirstTemporary), buffer}, {}, count, 1});
    }
    for (int left = 4 + below(10); left > 0;) {
      RandomNode node{
          below(2) == 0 ? below(5) : below(kinds + 2), {}, {}, below(12) == 0 ? count - 1 : count, below(4)};
      for (int i = 0; i < 3; ++i) {
        node.buffers[i] = i == 0 && below(2) == 0 ? nodes.back().buffers[2] : below(kBuffers);
        node.starts[i] = node.buffers[i] < kFirstTemporary && below(6) == 0 ? below(kSlack + 1) : 0;
      }
      const auto races = [&](int i) {
        return node.buffers[i] == node.buffers[2] &&
               (node.kind >= kinds || !kKinds[node.kind].may_alias || node.starts[i] != node.starts[2]);
      };
      if (races(0) || races(1)) continue;
      nodes.push_back(node);
      --left;
    }
  }

  void record(const Recorder& work, const Module& module, std::vector<Buffer<unsigned>>& buffers) const {
    for (const RandomNode& node : nodes) {
      const auto part = [&](int i) { return buffers[node.buffers[i]].slice(node.starts[i], node.count); };
      if (node.kind < std::ssize(kKinds)) {
        work.launch(module.kernel(kKinds[node.kind].name), Grid{node.count}, part(0), part(1), part(2), node.k);
      } else {
        node.kind == std::ssize(kKinds) ? copy(work, part(0), part(2)) : fill(work, part(2), 0x01020304U * node.k);
      }
    }
  }

  int count = 0;
  std::vector<RandomNode> nodes;
};

std::uint32_t setting(const char* variable, std::uint32_t usual) {
  const char* given = std::getenv(variable);
  return given != nullptr ? std::stoul(given) : usual;
}

class RandomGraphs : public GraphTest {
 protected:
  /// What the ordinary buffers hold after some runs. Without options, as plain launches.
  std::vector<std::vector<unsigned>> results(const RandomGraph& shape, const std::optional<GraphOptions>& own) {
    const Module module = runtime().compile(kRandomKernels);
    const Graph graph{device(), own.value_or(GraphOptions{})};
    std::vector<Buffer<unsigned>> buffers;
    std::mt19937 engine{7};
    for (int i = 0; i < kBuffers; ++i) {
      std::vector<unsigned> values(shape.count + kSlack);
      std::ranges::generate(values, std::ref(engine));
      buffers.push_back(own && i >= kFirstTemporary ? graph.temporary<unsigned>(values.size())
                                                    : runtime().buffer(values));
    }
    if (own) shape.record(graph, module, buffers);
    for (int run = 0; run < kRuns; ++run) own ? void(queue().run(graph)) : shape.record(queue(), module, buffers);
    plan = graph.build();
    std::vector<std::vector<unsigned>> all(kFirstTemporary);
    std::transform(buffers.begin(), buffers.begin() + kFirstTemporary, all.begin(),
                   std::mem_fn(&Buffer<unsigned>::to_vector));
    return all;
  }

  GraphPlan plan;
};
DC_TEST_ON_EVERY_BACKEND(RandomGraphs);

TEST_P(RandomGraphs, GiveTheSameBitsFusedUnfusedAndLaunched) {
  const std::string& backend = GetParam().backend;
  const std::uint32_t first = setting("DOTCOMPUTE_TEST_SEED", 1);
  const std::uint32_t graphs = setting("DOTCOMPUTE_TEST_GRAPHS", backend == "opencl" || backend == "metal" ? 8 : 60);
  std::size_t fused = 0;
  std::size_t vanished = 0;
  std::size_t refused = 0;
  for (std::uint32_t seed = first; seed < first + graphs; ++seed) {
    const RandomGraph shape{seed};
    const auto launched = results(shape, std::nullopt);
    ASSERT_TRUE(results(shape, GraphOptions{.fusion = false}) == launched) << "seed " << seed;
    ASSERT_TRUE(results(shape, GraphOptions{}) == launched) << "seed " << seed << "\n" << plan.report();
    ASSERT_THAT(plan.report(), Not(HasSubstr("cannot be"))) << "seed " << seed;
    fused += plan.nodes.size() - plan.steps.size();
    vanished += plan.vanished;
    refused += plan.unfused.size();
  }
  EXPECT_GT(fused, graphs);
  EXPECT_GT(refused, graphs);
  EXPECT_GT(vanished, 0U);
}

}  // namespace
}  // namespace dc::test
