/// What C++ can say and a GPU's language cannot, and what some devices refuse.
#include "support/device_test.hpp"

namespace dc::test {
namespace {

using ::testing::AllOf;
using ::testing::ElementsAre;
using ::testing::HasSubstr;
using ::testing::ThrowsMessage;

using Word = unsigned long;

class Lowering : public DeviceTest {
 protected:
  /// The source's first line is line 2.
  Module compile(const std::string& source) { return runtime().compile("#include <dotcompute/kernel.hpp>\n" + source); }

  /// `function` is the text of `host`: a lambda from two words to one.
  template <class Host>
  void expect_as_on_the_host(const std::string& function, Host host) {
    const Word edges[] = {
        0, 1, 3, 63, 64, 65, 127, 0xFFFF'FFFF, 1UL << 63, ~0UL, 0x9E37'79B9'7F4A'7C15, 12'345'678'901};
    std::vector<Word> in;
    std::vector<Word> expected;
    for (const Word a : edges) {
      for (const Word b : edges) {
        in.insert(in.end(), {a, b});
        expected.push_back(host(a, b));
      }
    }
    const Module module = compile(
        "using Word = unsigned long;\n"
        "DC_KERNEL void k(dc::Context ctx, dc::Span<const Word> in, dc::Span<Word> out) {\n"
        "  const auto i = ctx.global_id.x; out[i] = " +
        function + "(in[2 * i], in[2 * i + 1]); }");
    std::vector<Word> out(expected.size());
    queue().launch(module.kernel("k"), Grid{out.size()}, in, out);
    EXPECT_EQ(out, expected) << function;
  }

  /// Either the kernel `needy` gives 3, or it is refused; and the other kernel of its file runs.
  void expect_capability(bool has_it, const std::string& statement, const std::string& lacking) {
    const Module module = compile("DC_KERNEL void needy(dc::Span<long> x) {\n" + statement +
                                  "}\nDC_KERNEL void modest(dc::Span<long> x) { x[0] += 10; }");
    Buffer<long> x = runtime().buffer<long>({1});
    const auto launch = [&] { queue().launch(module.kernel("needy"), Grid{1}, x); };
    if (has_it) {
      launch();
    } else {
      EXPECT_THAT(launch, ThrowsMessage<ArgumentError>(AllOf(HasSubstr("'needy' cannot run on " + device().info().id),
                                                             HasSubstr(lacking), HasSubstr("kernels.cpp:3:"))));
    }
    queue().launch(module.kernel("modest"), Grid{1}, x);
    EXPECT_EQ(x.get(0), has_it ? 13 : 11);
  }
};
DC_TEST_ON_EVERY_DEVICE(Lowering);

#define DC_AS_ON_THE_HOST(...) \
  expect_as_on_the_host("[](Word a, Word b) -> Word " #__VA_ARGS__, [](Word a, Word b) -> Word __VA_ARGS__)

TEST_P(Lowering, ComputesWithIntegersOfAnyWidth) {
  DC_AS_ON_THE_HOST({
    const __uint128_t product = __uint128_t{a} * b + (__uint128_t{b} << (a % 128)) - a;
    const __int128_t shifted = static_cast<__int128_t>(product) >> (b % 128);
    const __uint128_t mixed = product / (b | 1) + product % ((__uint128_t{a} << 20) | 1) + shifted;
    return Word(mixed) ^ Word(mixed >> 64) ^ (shifted < -5 ? 1 : 0);
  });
  DC_AS_ON_THE_HOST({
    Word sum = 0;
    long product = 0;
    const bool carries = __builtin_add_overflow(a, b, &sum);
    const bool overflows = __builtin_mul_overflow(long(a), long(b), &product);
    return __builtin_bswap64(sum) + product + (carries ? 7 : 0) + (overflows ? 11 : 0) + __builtin_ctzl(a | 256);
  });
  DC_AS_ON_THE_HOST({
    struct __attribute__((packed)) Odd {
      char first;
      long narrow : 21;
      Word wide : 51;
      int last;
    } odd[2] = {};
    odd[a % 2].narrow = long(a >> 44) - 500'000;
    odd[b % 2].wide = b >> 13;
    odd[b % 2].last = int(a >> 33);
    return odd[0].narrow * 3 + odd[1].wide + odd[0].last;
  });
}

TEST_P(Lowering, RotatesLimitsAndChecksIntegersOfEveryWidth) {
  DC_AS_ON_THE_HOST({
    const auto rotated = [&](auto x) {
      constexpr unsigned kBits = 8 * sizeof x;
      const decltype(x) left = x << (b % kBits) | x >> (-b % kBits);
      const decltype(x) right = x >> (b / 3 % kBits) | x << (-(b / 3) % kBits);
      return Word(left) * 3 + Word(right >> (kBits / 2)) + Word(right);
    };
    return rotated(static_cast<unsigned char>(a)) + rotated(static_cast<unsigned short>(a)) + rotated(unsigned(a)) +
           rotated(a) + rotated(__uint128_t{a} << 64 | ~b) + (a << 13 | b >> 51);
  });
  DC_AS_ON_THE_HOST({
    const auto limited = [](auto x, auto y) {
      const decltype(x) least = x < y ? x : y;
      const decltype(x) magnitude = x / 2 < 0 ? -(x / 2) : x / 2;
      decltype(x) sum = 0;
      decltype(x) difference = 0;
      const Word overflows =
          (__builtin_add_overflow(x, y, &sum) ? 1 : 0) + (__builtin_sub_overflow(x, y, &difference) ? 2 : 0);
      return Word(least) + 3 * Word(magnitude) + 5 * Word(sum) + 7 * Word(difference) + 1000 * overflows;
    };
    return limited(short(a), short(b)) + limited(long(a), long(b)) +
           limited(__int128_t(__uint128_t{a} << 64 | b), __int128_t(__uint128_t{b} << 64 | a));
  });
}

TEST_P(Lowering, ReinterpretsAndChoosesBetweenVectors) {
  DC_AS_ON_THE_HOST({
    using Shorts = short __attribute__((vector_size(8)));
    using Ints = unsigned __attribute__((vector_size(8)));
    Shorts parts = __builtin_bit_cast(Shorts, a);
    for (Word round = 0; round < b % 5; ++round) parts = (parts >> 1) ^ __builtin_bit_cast(Shorts, b);
    const Ints halves = __builtin_bit_cast(Ints, parts) + 1;
    return __builtin_bit_cast(Word, halves) + parts[b % 4];
  });
  expect_as_on_the_host(R"([](Word a, Word b) {
    using Four = Word __attribute__((vector_size(32)));
    const Four all{a, b, a + b, ~a >> 1};
    return __builtin_reduce_and(all) + 3 * __builtin_reduce_or(all) + 5 * __builtin_reduce_xor(all);
  })",
                        [](Word a, Word b) {
                          const Word c = a + b;
                          const Word d = ~a >> 1;
                          return (a & b & c & d) + 3 * (a | b | c | d) + 5 * (a ^ b ^ c ^ d);
                        });
}

TEST_P(Lowering, DoesAtomicsOnLocalVariables) {
  DC_AS_ON_THE_HOST({
    unsigned own[4] = {1, 2, 3, 4};
    __atomic_store_n(&own[b % 4], unsigned(a), __ATOMIC_RELAXED);
    const unsigned old = __atomic_fetch_add(&own[a % 4], unsigned(b), __ATOMIC_RELAXED);
    unsigned expected = 3;
    const bool is_swapped =
        __atomic_compare_exchange_n(&own[(a + b) % 4], &expected, 9, false, __ATOMIC_RELAXED, __ATOMIC_RELAXED);
    return Word{old} + expected + (is_swapped ? 100 : 0) + __atomic_load_n(&own[a / 2 % 4], __ATOMIC_RELAXED);
  });
}

TEST_P(Lowering, FollowsJumpsOutOfAndIntoLoops) {
  DC_AS_ON_THE_HOST({
    Word n = 0;
    if (a % 2 != 0) goto inside;
    for (; n < b % 50; n += 2) {
      for (Word j = 0; j < 9; ++j) {
        if ((j + n + a) % 11 == 0) goto next;
        if (j * n > 200) goto done;
        a += j;
      }
    inside:
      a = a * 3 + 1;
    next:
      a ^= n;
    }
    a += 1000;
  done:
    return a + n;
  });
}

TEST_P(Lowering, SwapsVariablesInALoop) {
  DC_AS_ON_THE_HOST({
    Word c = 5;
    Word before = 0;
    for (Word left = b % 7; left > 0; --left) {
      before = a;
      a = b;
      b = c;
      c = before;
    }
    return a + 3 * b + 5 * c + 7 * before;
  });
}

TEST_P(Lowering, KeepsPointersToEveryKindOfMemoryInOneArray) {
  const Module module = compile(R"(
constexpr int kTable[] = {100, 200};
constexpr const char* kWords[] = {"ab", "cd"};
DC_KERNEL DC_GROUP_SIZE(8) void k(dc::Context ctx, dc::Span<const int> in, dc::Span<int> out) {
  DC_SHARED int tile[8];
  const int i = ctx.local_id.x;
  int own[2] = {in[0] + 20, in[0] + 30};
  tile[i] = 40 + i;
  ctx.barrier();
  const int* places[] = {&in[0], tile, kTable, own, nullptr};
  const int* place = places[i % in[2]];
  out[i] = place == nullptr ? kWords[in[0]][1] : place[i / 5];
})");
  std::vector<int> out(8);
  queue().launch(module.kernel("k"), Grid{8}, std::vector{1, 2, 5}, out);
  EXPECT_THAT(out, ElementsAre(1, 40, 100, 21, 'd', 2, 41, 200));
}

TEST_P(Lowering, TakesNamesThatOtherLanguagesReserve) {
  const Module module = compile(R"(
struct Pair { int half, thread; };
DC_KERNEL void kernel(dc::Context ctx, dc::Span<int> global, int device, Pair constant, int größe, int dc_piece) {
  const int uint = ctx.global_id.x, local = device * 2, args = größe + uint, M_PI_F = dc_piece + 1;
  int float4 = local + args, min = dc::min(float4, M_PI_F), barrier = min * float4, _1 = barrier + min, t1 = _1 * _1;
  global[uint] = t1 + constant.half - constant.thread + barrier;
})");
  struct Pair {
    int half, thread;
  };
  std::vector<int> out(2);
  queue().launch(module.kernel("kernel"), Grid{2}, out, 1, Pair{7, 3}, 2, 4);
  EXPECT_THAT(out, ElementsAre(400 + 4 + 16, 900 + 4 + 25));
}

TEST_P(Lowering, RoundsNarrowFloatsAsTheHostDoes) {
  DC_AS_ON_THE_HOST({
    const auto digest = [](auto x, auto y) -> Word {
      const auto result = x * y + x / y;
      return dc::isnan(result) ? 1 : result.bits();
    };
    return digest(dc::half::from_bits(a), dc::half{b % 3000}) << 16 |
           digest(dc::bfloat16{a}, dc::bfloat16::from_bits(b));
  });
}

TEST_P(Lowering, KeepsAtomicsRelaxedWithoutOptimisation) {
  CompileOptions options;
  options.optimization = 0;
  options.debug_info = true;
  const Module module = runtime().compile(R"(#include <dotcompute/kernel.hpp>
DC_KERNEL void k(dc::Span<int> x) { dc::atomic_add(x[0], 1); dc::atomic_max(x[1], 7, dc::MemoryOrder::Relaxed); })",
                                          options);
  std::vector<int> x(2);
  queue().launch(module.kernel("k"), Grid{40}, x);
  EXPECT_THAT(x, ElementsAre(40, 7));
}

TEST_P(Lowering, ReducesClangsVectors) {
  std::vector<int> x = {3, -4, 5, 2};
  queue().launch(compile(R"(DC_KERNEL void k(dc::Span<int> x) {
  const int __attribute__((vector_size(16))) v = {x[0], x[1], x[2], x[3]};
  x[0] = __builtin_reduce_add(v), x[1] = __builtin_reduce_min(v), x[2] = __builtin_reduce_mul(v); })")
                     .kernel("k"),
                 Grid{1}, x);
  EXPECT_THAT(x, ElementsAre(6, -4, -120, 2));
}

TEST_P(Lowering, RunsItsLargestGroupWithLargeLocalArrays) {
  const Kernel kernel = compile(R"(DC_KERNEL void k(dc::Context ctx, dc::Span<int> x) {
  int own[3000];
  for (int i = 0; i < 3000; ++i) own[i] = i * x[0];
  ctx.barrier();
  dc::atomic_add(x[1], own[x[0] + ctx.local_id.x % 2]); })")
                            .kernel("k");
  const Index items = kernel.build(device()).max_group_size;
  std::vector<int> x = {2, 0};
  queue().launch(kernel, Grid{items}.group(items), x);
  EXPECT_EQ(x[1], 4 * items + items / 2 * 2);
}

TEST_P(Lowering, RunsOrRefusesDoubles) {
  expect_capability(capabilities().doubles, "x[0] = long((x[0] + 1e-12 - 1) * 3.5e12);", "lacks 'double'");
}

TEST_P(Lowering, RunsOrRefusesWideAtomics) {
  expect_capability(capabilities().atomics_64, "dc::atomic_add(x[0], 2);", "lacks 64-bit atomics");
}

TEST_P(Lowering, RunsOrRefusesFences) {
  expect_capability(capabilities().memory_order, "x[0] += 1; dc::fence(); x[0] += 1;", "lacks fences");
}

TEST_P(Lowering, KeepsEveryFieldOfPaddedArguments) {
  struct Odd {
    int number;
    signed char first;
    unsigned char second;
  };
  struct alignas(16) Wide {
    short small;
    long large;
  };
  const Module module = compile(R"(
struct Odd { int number; signed char first; unsigned char second; };
struct alignas(16) Wide { short small; long large; };
DC_KERNEL void k(int number, dc::Span<long> out, Odd odd, Wide wide, bool flag, dc::half narrow) {
  const long all[] = {number, out.size(), odd.number, odd.first, odd.second, wide.small, wide.large, flag, long(narrow)};
  for (int i = 0; i < out.size(); ++i) out[i] = all[i];
})");
  std::vector<long> out(9);
  queue().launch(module.kernel("k"), Grid{1}, 42, out, Odd{-7, -3, 250}, Wide{-300, 1L << 50}, true, half{9});
  EXPECT_THAT(out, ElementsAre(42, 9, -7, -3, 250, -300, 1L << 50, 1, 9));
}

TEST_P(Lowering, CopiesDoublesOnEveryDevice) {
  const Module module = compile(R"(
struct Row { double weight; long count; };
DC_KERNEL void k(dc::Span<Row> rows, double weight) { rows[1] = rows[0]; rows[1].count += 1; rows[0].weight = weight; })");
  struct Row {
    double weight;
    long count;
  };
  std::vector<Row> rows = {{0.1, 5}, {}};
  queue().launch(module.kernel("k"), Grid{1}, rows, 1e-300);
  EXPECT_EQ(rows[0].weight, 1e-300);
  EXPECT_EQ(rows[1].weight, 0.1);
  EXPECT_EQ(rows[1].count, 6);
}

}  // namespace
}  // namespace dc::test
