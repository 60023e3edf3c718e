#include "cpu/checker/clock.hpp"

#include <gtest/gtest.h>

#include <algorithm>
#include <array>
#include <map>
#include <random>

namespace dc::cpu {
namespace {

TEST(VectorClock, AgreesWithAMapThroughRaisesMergesAndCopies) {
  std::mt19937_64 random{1};
  std::array<std::uint64_t, 200> keys{};
  std::ranges::generate(keys, [&] { return random() >> random() % 64; });
  std::array<std::pair<VectorClock, std::map<std::uint64_t, std::uint64_t>>, 8> all;
  for (int step = 0; step < 3000; ++step) {
    auto& [clock, model] = all[random() % all.size()];
    const auto& [other, others_model] = all[random() % all.size()];
    if (const auto choice = random() % 10; choice == 0) {
      clock = {};
      model.clear();
    } else if (choice < 4) {
      clock.merge(other);
      for (const auto& [key, time] : others_model) model[key] = std::max(model[key], time);
    } else {
      const std::uint64_t key = keys[random() % keys.size()];
      const std::uint64_t time = random() % 100;
      clock.raise(key, time);
      model[key] = std::max(model[key], time);
    }
    for (const std::uint64_t key : keys) ASSERT_EQ(clock[key], model.contains(key) ? model[key] : 0);
  }
}

}  // namespace
}  // namespace dc::cpu
