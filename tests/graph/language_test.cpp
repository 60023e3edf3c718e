/// Fusion of kernels as people write them, in each language.
#include "fixture.hpp"

namespace dc::test {
namespace {

constexpr const char* kCuda = R"(
__global__ void twice(const int* from, int* to, int n) {
  int i = blockIdx.x * blockDim.x + threadIdx.x;
  if (i < n) to[i] = 2 * from[i];
}
__global__ void strided(int* __restrict__ from, int* __restrict__ to, int n) {
  for (int i = blockIdx.x * blockDim.x + threadIdx.x; i < n; i += blockDim.x * gridDim.x) to[i] = from[i] + 1;
}
__global__ void image(const int* from, int* to, int w, int h) {
  unsigned x = blockIdx.x * blockDim.x + threadIdx.x, y = blockIdx.y * blockDim.y + threadIdx.y;
  if (x >= w || y >= h) return;
  to[y * w + x] = from[y * w + x] + y;
}
__global__ void quads(const int4* from, int4* to) {
  size_t i = blockIdx.x * (size_t)blockDim.x + threadIdx.x;
  int4 v = from[i];
  to[i] = make_int4(v.w, v.z, v.y, v.x);
}
__global__ void four_each(const int* from, int* to, int n) {
  for (int k = 0; k < 4; ++k) {
    int i = blockIdx.x * blockDim.x * 4 + threadIdx.x + k * blockDim.x;
    if (i < n) to[i] = from[i] + k;
  }
}
__global__ void chunked(const int* from, int* to, int n) {
  int first = 16 * (blockIdx.x * blockDim.x + threadIdx.x);
  for (int i = first; i < min(first + 16, n); ++i) to[i] = from[i] + first;
}
__global__ void optional(const int* from, const int* extra, int* to) {
  int i = blockIdx.x * blockDim.x + threadIdx.x;
  to[i] = from[i] + (extra ? extra[i] : 100);
}
__global__ void block_mirror(const int* from, int* to) {
  extern __shared__ int tile[];
  int i = blockIdx.x * blockDim.x + threadIdx.x;
  tile[threadIdx.x] = from[i];
  __syncthreads();
  to[i] = tile[blockDim.x - 1 - threadIdx.x];
}
)";

constexpr const char* kMetal = R"(
#include <metal_stdlib>
using namespace metal;
constant int kTable[] = {10, 20};
kernel void by_table(device const int* from, device int* to, constant int& factor, uint i [[thread_position_in_grid]]) {
  to[i] = from[i] * factor + kTable[i % 2];
}
)";

constexpr const char* kTricky = R"(
#include <algorithm>
#include <cstdio>
#include <dotcompute/kernel.hpp>
struct Weights { int at[5]; };
DC_KERNEL void by_hand(dc::Context ctx, dc::Span<const int> from, dc::Span<int> to, Weights weights) {
  const auto i = ctx.group_id.x * ctx.group_size.x + ctx.local_id.x;
  to[i] = from[i] + weights.at[i % 5];
}
DC_KERNEL void wrapping(dc::Context ctx, dc::Span<const int> from, dc::Span<int> to) {
  to[ctx.global_id.x] = from[static_cast<unsigned char>(ctx.global_id.x)];
}
DC_KERNEL void either(dc::Context ctx, dc::Span<const int> from, dc::Span<int> to, int pick) {
  const int* places[] = {&from[ctx.global_id.x], &from[0]};
  to[ctx.global_id.x] = *places[pick];
}
DC_KERNEL void halves(dc::Context ctx, dc::Span<const int> from, dc::Span<int> to) {
  to[ctx.global_id.x] = from[ctx.global_id.x / 2];
}
DC_KERNEL void unaligned(dc::Context ctx, dc::Span<const int> from, dc::Span<int> to) {
  if (ctx.global_id.x == 0) return;
  __builtin_memcpy(&to[ctx.global_id.x], reinterpret_cast<const char*>(&from[ctx.global_id.x]) - 2, 4);
}
DC_KERNEL void larger(dc::Context ctx, dc::Span<const int> from, dc::Span<int> to) {
  const auto i = ctx.global_id.x;
  to[i] = std::clamp(std::max(from[i], to[i]), 70010, 70020) + std::min(to[i], from[i]);
}
DC_KERNEL void huge(dc::Context ctx, dc::Span<int> to) { to[ctx.global_id.x] = 0x7F7FFFE8; }
DC_KERNEL void overflows(dc::Context ctx, dc::Span<const int> from, dc::Span<int> to) {
  const auto i = ctx.global_id.x;
  const int bucket = static_cast<int>(__builtin_bit_cast(float, from[i]));
  to[i] = bucket >= 0 && bucket < 10 ? to[bucket] : -1;
}
DC_KERNEL void tabled(dc::Context ctx, dc::Span<const int> from, dc::Span<int> to) {
  int table[200];
  for (int k = 0; k < 200; ++k) table[k] = from[ctx.global_id.x] + k;
  to[ctx.global_id.x] = table[ctx.global_id.x % 200];
}
DC_KERNEL DC_SERIAL void serial(dc::Context ctx, dc::Span<const int> from, dc::Span<int> to) {
  to[ctx.global_id.x] = from[ctx.global_id.x];
}
DC_KERNEL void printing(dc::Context ctx, dc::Span<const int> from, dc::Span<int> to) {
  if ((to[ctx.global_id.x] = from[ctx.global_id.x]) < 0) std::printf("negative\n");
}
)";

class FusedSources : public GraphTest {
 protected:
  using Record = std::function<void(const Recorder& work, Buffer<int> from, Buffer<int> between, Buffer<int> to)>;

  /// Compares a graph, in which `between` is a temporary, with launches.
  GraphPlan compare(int count, const Record& record) {
    auto expected = zeros(count);
    auto found = zeros(count);
    record(queue(), counting(count), zeros(count), expected);
    const Graph graph{device()};
    record(graph, counting(count), graph.temporary<int>(count), found);
    queue().run(graph);
    EXPECT_EQ(found.to_vector(), expected.to_vector());
    EXPECT_THAT(expected.to_vector(), Not(Each(0)));
    return graph.build();
  }
  Kernel cuda(const char* name) { return runtime().compile(kCuda, {.name = "k.cu"}).kernel(name); }
  Kernel tricky(const char* name) { return runtime().compile(kTricky).kernel(name); }
};
DC_TEST_ON_EVERY_BACKEND(FusedSources);

MATCHER_P(IsOneStepWithVanished, count, "") {
  *result_listener << arg.report();
  return arg.steps.size() == 1 && arg.vanished == static_cast<std::uint32_t>(count);
}

TEST_P(FusedSources, MixAllThreeLanguages) {
  const Kernel by_table = runtime().compile(kMetal, {.name = "k.metal"}).kernel("by_table");
  EXPECT_THAT(compare(512,
                      [&](const Recorder& work, auto from, auto between, auto to) {
                        work.launch(cuda("twice"), Groups{4}.group(128), from, between, 512);
                        work.launch(by_table, Grid{512}, between, between, 3);
                        work.launch(kernels::add, Grid{512}, between, between, 1);
                        work.launch(by_table, Grid{512}, between, to, 5);
                      }),
              IsOneStepWithVanished(1));
}

TEST_P(FusedSources, RelyOnTheGuardsOfARoundedGrid) {
  const auto images = [&](int second_width) {
    return compare(37 * 21, [&](const Recorder& work, auto from, auto between, auto to) {
      work.launch(cuda("image"), Grid{37, 21}.group(16, 8), from, between, 37, 21);
      work.launch(cuda("image"), Grid{37, 21}.group(16, 8), between, to, second_width, 21);
    });
  };
  EXPECT_THAT(images(37), IsOneStepWithVanished(1));
  EXPECT_THAT(images(36).steps, SizeIs(2));
}

TEST_P(FusedSources, TakeLoopsOverTheGridVectorsAndNullPointers) {
  EXPECT_THAT(compare(1000,
                      [&](const Recorder& work, auto from, auto between, auto to) {
                        work.launch(cuda("strided"), Groups{3}.group(32), from, between, 1000);
                        work.launch(cuda("strided"), Groups{3}.group(32), between, to, 999);
                      }),
              IsOneStepWithVanished(0));
  EXPECT_THAT(compare(256,
                      [&](const Recorder& work, auto from, auto between, auto to) {
                        work.launch(cuda("quads"), Groups{2}.group(32), from, between);
                        work.launch(cuda("quads"), Groups{2}.group(32), between, to);
                      }),
              IsOneStepWithVanished(1));
  EXPECT_THAT(compare(64,
                      [&](const Recorder& work, auto from, auto between, auto to) {
                        work.launch(cuda("optional"), Groups{2}.group(32), from, Buffer<int>{}, between);
                        work.launch(cuda("optional"), Groups{2}.group(32), between, from, to);
                      }),
              IsOneStepWithVanished(1));
}

TEST_P(FusedSources, TakeSeveralElementsAThread) {
  for (const auto& [name, groups] : {std::pair{"four_each", 8}, {"chunked", 2}}) {
    const auto record = [&, kernel = cuda(name), grid = Groups{groups}.group(32)](const Recorder& work, auto from,
                                                                                  auto between, auto to) {
      work.launch(kernel, grid, from, between, 1000);
      work.launch(kernel, grid, between, to, 1000);
    };
    EXPECT_THAT(compare(1000, record), IsOneStepWithVanished(0)) << name;
  }
}

TEST_P(FusedSources, EndInAKernelWithSharedMemory) {
  EXPECT_THAT(compare(256,
                      [&](const Recorder& work, auto from, auto between, auto to) {
                        work.launch(cuda("twice"), Groups{4}.group(64), from, between, 256);
                        work.launch(cuda("block_mirror"), Groups{4}.group(64), between, to, shared<int>(64));
                      }),
              IsOneStepWithVanished(1));
}

TEST_P(FusedSources, SeeThroughIdsAndIndexedArguments) {
  struct Weights {
    int at[5];
  };
  EXPECT_THAT(compare(300,
                      [&](const Recorder& work, auto from, auto between, auto to) {
                        work.launch(tricky("by_hand"), Grid{300}.group(32), from, between, Weights{1, 2, 3, 4, 5});
                        work.launch(tricky("by_hand"), Grid{300}.group(32), between, to, Weights{50, 40, 30, 20, 10});
                      }),
              IsOneStepWithVanished(1));
}

TEST_P(FusedSources, ProveNothingThatIsFalse) {
  const auto after_add = [&](const char* name, int count, auto... more) {
    return compare(count, [&](const Recorder& work, auto from, auto between, auto to) {
      work.launch(kernels::add, Grid{count}, from, between, 70000);
      work.launch(tricky(name), Grid{count}, between, to, more...);
    });
  };
  EXPECT_THAT(after_add("wrapping", 256), IsOneStepWithVanished(1));
  EXPECT_THAT(after_add("larger", 300), IsOneStepWithVanished(1));
  EXPECT_THAT(after_add("wrapping", 257).steps, SizeIs(2));
  EXPECT_THAT(after_add("either", 300, 1).steps, SizeIs(2));
  EXPECT_THAT(after_add("halves", 300).steps, SizeIs(2));
  EXPECT_THAT(after_add("unaligned", 300).steps, SizeIs(2));
  EXPECT_THAT(after_add("serial", 300).report(), HasSubstr("'serial' is DC_SERIAL"));
  EXPECT_THAT(after_add("printing", 300).report(), HasSubstr("'printing' prints"));
}

TEST_P(FusedSources, DoNotFoldAConstantThatOverflowsInTheNextKernel) {
  const auto record = [&](const Recorder& work, const auto& /*from*/, auto between, auto to) {
    work.launch(tricky("huge"), Grid{64}, between);
    work.launch(tricky("overflows"), Grid{64}, between, to);
  };
  EXPECT_THAT(compare(64, record), IsOneStepWithVanished(1));
}

TEST_P(FusedSources, DoNotPileUpLocalArrays) {
  const auto record = [&](const Recorder& work, auto from, auto between, auto to) {
    work.launch(tricky("tabled"), Grid{64}, from, between);
    work.launch(tricky("tabled"), Grid{64}, between, to);
  };
  EXPECT_THAT(compare(64, record).report(), HasSubstr("local arrays would add up to 1600 bytes"));
}

TEST_P(FusedSources, KeepEachKernelsOwnOptions) {
  const auto after_add = [&](const CompileOptions& own) {
    return compare(256, [&](const Recorder& work, auto from, auto between, auto to) {
      work.launch(kernels::add, Grid{256}, from, between, 1);
      work.launch(runtime().compile(kTricky, own).kernel("wrapping"), Grid{256}, between, to);
    });
  };
  EXPECT_THAT(after_add({.fast_math = true}).report(), HasSubstr("only one is built with fast math"));
  EXPECT_THAT(after_add({.debug_info = true}).report(), HasSubstr("'wrapping' is built for debugging"));
}

}  // namespace
}  // namespace dc::test
