/// Every candidate of every variant must give the generic code's bits. DOTCOMPUTE_TEST_KERNELS and DOTCOMPUTE_TEST_SEED
/// set how many kernels of each kind are tried, and the first one's seed.
#include <cstring>
#include <random>

#include "array_kernel.hpp"
#include "language/random/kernel.hpp"
#include "tier_test.hpp"

namespace dc::test {
namespace {

std::uint32_t seed_setting(const char* name, std::uint32_t otherwise) {
  const char* text = std::getenv(name);
  return text != nullptr ? std::stoul(text) : otherwise;
}

/// Launches on slices of one buffer that starts with given contents, and returns what it then holds.
using Attempt = std::function<std::vector<std::uint32_t>(Queue&, const Kernel&)>;

/// `count` words of `memory` from `first` on, as other elements.
template <class T>
Argument part(Buffer<std::uint32_t>& memory, Index first, Index count, Scalar scalar) {
  return Argument{memory.slice(first, count)}.holding({scalar, sizeof(T)});
}

class RandomTiers : public TierTest {
 protected:
  template <class Try>
  void for_each_seed(std::uint32_t usual_count, Try try_seed) {
    const std::uint32_t first = seed_setting("DOTCOMPUTE_TEST_SEED", 0);
    const std::uint32_t count = seed_setting("DOTCOMPUTE_TEST_KERNELS", usual_count);
    const bool is_brief = usual_count == 1 && count == 1;
    for (std::uint32_t seed = first; seed < first + count && !HasFailure(); ++seed) {
      // With room for two variants, the second assumes only what both launches have in common.
      use({.mode = Tiering::Immediate, .max_variants = seed % 2 == 0 ? 8U : 2U, .max_candidates = is_brief ? 4U : 16U});
      SCOPED_TRACE("seed " + std::to_string(seed));
      try_seed(seed);
      EXPECT_THAT(warnings_->lines, ::testing::IsEmpty());
    }
  }

  void compare(const Kernel& kernel, const Attempt& run) {
    Queue plain = generic_queue();
    const std::vector<std::uint32_t> expected = run(plain, kernel);
    if (GetParam().name == "cpu") {
      Queue one_by_one = scalar_.device("cpu").queue();
      ASSERT_TRUE(run(one_by_one, kernel) == expected) << "the generic code differs from the scalar build";
    }
    int turn = 0;
    until_settled(kernel, [&] {
      const std::vector<std::uint32_t> actual = run(queue(), kernel);
      const auto [found, wanted] = std::ranges::mismatch(actual, expected);
      ASSERT_TRUE(found == actual.end()) << "in turn " << turn << ", word " << found - actual.begin() << " is "
                                         << *found << ", not " << *wanted << ", for "
                                         << kernel.variants(device()).back().assumptions;
      ++turn;
    });
  }

  bool is_slow_to_build() const { return GetParam().backend == "opencl" || GetParam().backend == "metal"; }

  Runtime scalar_{{.targets = {"scalar"}, .tiers = {.mode = Tiering::Off}, .use_environment = false}};
};
DC_TEST_ON_EVERY_BACKEND(RandomTiers);

TEST_P(RandomTiers, AgreeOnArrayKernels) {
  for_each_seed(is_slow_to_build() || GetParam().name == "discrete" ? 1 : 5, [&](std::uint32_t seed) {
    const ArrayKernel made = array_kernel(seed);
    SCOPED_TRACE(made.source);
    const Kernel kernel = compile(made.source);
    std::mt19937 random{seed};
    for (const bool is_odd : {false, true}) {
      const auto side = [&](int axis, Index unit, Index group) -> int {
        if (axis >= made.rank) return 1;
        const Index size = unit * (1 + random() % 3);
        return group != 0 ? (size / group + (is_odd ? 1 : 2)) * group : is_odd ? size + 1 + random() % 7 : size;
      };
      const int w = side(0, made.rank == 1 ? 256 : 32, made.group.x);
      const int h = side(1, 16, made.group.y);
      const int d = side(2, 2, made.group.z);
      const int r = 1 + static_cast<int>(random() % 3);
      const Grid grid = made.group.x != 0 ? Grid{w, h, d}.group(made.group.x, made.group.y, made.group.z)
                                          : Grid{w + (random() % 2 == 0 ? 0 : 8 + is_odd), h, d};
      const auto room = [&](Index words) { return (words + 15) / 16 * 16 + (is_odd ? random() % 4 : 0); };
      constexpr Index kBorder = 2 * ArrayKernel::kMargin;
      const Index items = Index{w} * h * d;
      const Index outputs = ArrayKernel::kFields * items;
      const Index in = room(0);
      const Index picks = room(in + (w + kBorder) * (h + kBorder) * (d + kBorder) + outputs);
      const Index counts = room(picks + items);
      const Index out = room(counts + 64);
      const Index twin = is_odd && random() % 2 == 0 ? out : room(out + outputs);
      std::vector<std::uint32_t> start(twin + outputs + 64);
      for (std::uint32_t& word : start) word = std::bit_cast<std::uint32_t>(static_cast<float>(random() % 1000) / 999);
      std::generate(&start[picks], &start[out], [&] { return random() % 64; });

      compare(kernel, [&](Queue& queue, const Kernel& each) {
        auto memory = queue.buffer<std::uint32_t>(start);
        const auto floats = [&](Index first, Index count) {
          return part<float>(memory, first, count, Scalar::Float32);
        };
        queue.launch(each, grid, floats(in, picks - in), part<int>(memory, picks, items, Scalar::Int32),
                     floats(out, outputs), floats(twin, outputs), part<int>(memory, counts, 64, Scalar::Int32), w, h, d,
                     r, 0.75f);
        return memory.to_vector();
      });
    }
  });
}

TEST_P(RandomTiers, AgreeOnTheKernelsOfTheLanguageTests) {
  const Capabilities can = capabilities();
  for_each_seed(is_slow_to_build() || GetParam().name == "discrete" ? 1 : 3, [&](std::uint32_t seed) {
    const RandomKernel made = random_kernel(seed, !can.doubles || !can.atomics_64 || !can.memory_order);
    SCOPED_TRACE(made.device_source());
    const Kernel kernel = runtime().compile(device_prelude() + made.device_source()).kernel(made.name);
    std::mt19937 random{seed};
    for (const RandomKernel::Launch& launch : {made.launches.front(), made.launches.back()}) {
      const auto [size, group] = launch;
      if (group.x * group.y * group.z > kernel.build(device()).max_group_size) continue;
      const Index words = kInputSize / 4 + random() % 4;
      const Index out = words + kInputSize + random() % 4 * 4;
      // Its atomic operations on 64 bits count from its end.
      const Index length = output_size(size.x * size.y * size.z) + out % 2;
      std::vector<std::uint32_t> start(out + length, kUnwritten);
      std::generate_n(start.begin(), out, std::ref(random));
      const Index reach = random() % 2 == 0 ? kInputSize : out + length - words;  // The second overlaps `out`.
      const int n = 1 + static_cast<int>(random() % 200);
      const std::uint32_t value = random();

      compare(kernel, [&](Queue& queue, const Kernel& each) {
        auto memory = queue.buffer<std::uint32_t>(start);
        std::vector<Argument> arguments{part<std::uint8_t>(memory, words % 3, kInputSize / 4, Scalar::UInt8),
                                        memory.slice(words, reach), memory.slice(out, length), n, value};
        if (made.takes_shared) arguments.emplace_back(shared<std::uint32_t>(group.x * group.y * group.z));
        queue.launch(each, Grid{size.x, size.y, size.z}.group(group.x, group.y, group.z), arguments);
        return memory.to_vector();
      });
    }
  });
}

}  // namespace
}  // namespace dc::test
