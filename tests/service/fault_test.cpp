/// Each call of the plugin fails in turn, in each way. Every read must then give the right data or an error. A program
/// of its own, so that no other test holds objects of the plugin.
#include <algorithm>
#include <functional>
#include <set>
#include <tuple>

#include "fixture.hpp"
#include "split_kernels.dc.hpp"
#include "support/discrete.hpp"

namespace dc::test {
namespace {

using namespace std::chrono_literals;

/// A buffer, and what it must hold if it can be read.
struct Tracked {
  Buffer<int> buffer;
  std::vector<int> model;
};

class Scenario {
 public:
  explicit Scenario(const Runtime& runtime) : runtime_(runtime) {}

  /// Uses every call of the plugin and of its extensions but those for staging.
  void run_mixed() {
    constexpr int kCount = 300;
    const auto first = make_queue("discrete:0", {});
    const auto timed = make_queue("discrete:0", {.timing = true});
    const auto peer = make_queue("discrete:1", {});
    if (!first || !timed || !peer) return;
    Tracked a{runtime_.buffer(counting(kCount)), counting(kCount)};
    Tracked b{runtime_.buffer<int>(kCount), std::vector<int>(kCount)};

    increase(*first, a);
    const Event event = increase(*timed, a);
    attempt([&] { event.duration(); });
    if (attempt([&] { fill(*first, b.buffer, 0x01020304); })) std::ranges::fill(b.model, 0x01020304);
    increase(*peer, b);
    check(b);
    if (attempt([&] { copy(*timed, a.buffer, b.buffer); })) b.model = a.model;
    if (attempt([&] { first->native([](void*, int* data) { data[0] = -5; }, b.buffer); })) b.model[0] = -5;
    attempt([&] { first->device().available_memory(); });
    attempt([&] { first->prefetch_to_host(a.buffer).wait_for(1h); });
    launch_on_host_ranges(*peer);
    if (attempt([&] { first->launch(kernels::checked_store, Grid{1}, a.buffer, -1); })) a.model[0] = 1;

    for (const Memory memory : {Memory::Pinned, Memory::Unified}) {
      Tracked special{{}, std::vector<int>(kCount)};
      if (!attempt([&] { special.buffer = first->buffer<int>(kCount, memory); })) continue;
      attempt([&] { first->prefetch(special.buffer); });
      increase(*first, special);
      increase(*peer, special);
      check(special);
    }
    alignas(64) int own[4] = {};
    if (Tracked wrapped{{}, {0, 0, 0, 0}}; attempt([&] { wrapped.buffer = first->wrap(own, 4); })) {
      increase(*first, wrapped);
      check(wrapped);
    }
    increase(*first, b);
    check(a);
    check(b);
  }

  void run_staged() {
    constexpr int kCount = 2 << 20;
    static const std::vector<int> kSent = counting(kCount);
    const auto queue = make_queue("discrete:0", {});
    Tracked large{runtime_.buffer(kSent), kSent};
    if (queue && attempt([&] { queue->launch(kernels::increase, Grid{1}, large.buffer, 1); })) ++large.model[0];
    check(large);
  }

  /// Buffers that could not be read even at a second try.
  int unreadable = 0;
  int errors = 0;

 private:
  bool attempt(const std::function<void()>& action) {
    try {
      action();
      return true;
    } catch (const Error& error) {
      ++errors;
      is_repeatable_ = error.recovery() != Recovery::Unrecoverable;
      return false;
    }
  }

  std::optional<Queue> make_queue(const char* device, const QueueOptions& settings) {
    std::optional<Queue> queue;
    attempt([&] { queue = runtime_.device(device).queue(settings); });
    return queue;
  }

  /// Whatever fails must leave the buffer as it was, or lost.
  Event increase(const Queue& queue, Tracked& values) {
    Event event;
    const auto launch = [&] { event = queue.launch(kernels::increase, Grid{values.model.size()}, values.buffer, 1); };
    if (attempt(launch) || (is_repeatable_ && attempt(launch))) {
      for (int& value : values.model) ++value;
    }
    return event;
  }

  void launch_on_host_ranges(const Queue& queue) {
    std::vector<int> both[2] = {{0}, {0}};
    const bool ran = attempt([&] { queue.launch(split_kernels::increase_both, Grid{1}, both[0], both[1]); });
    if (ran || is_repeatable_) {
      EXPECT_THAT(both, Each(ElementsAre(ran ? 1 : 0)));
    }
  }

  void check(const Tracked& values) {
    const auto read = [&] {
      const auto view = values.buffer.read();
      EXPECT_TRUE(std::equal(values.model.begin(), values.model.end(), view.data()));
    };
    if (!attempt(read) && !attempt(read)) ++unreadable;
  }

  const Runtime& runtime_;
  bool is_repeatable_ = false;
};

/// The status, and whether there is a fallback device.
class Faults : public ::testing::TestWithParam<std::tuple<dc_status, bool>> {
 protected:
  /// Returns the calls that were failed.
  static std::set<std::string> fail_each_call(void (Scenario::*run)()) {
    const auto [status, has_fallback] = GetParam();
    const Options settings = options_with([&, fallback = has_fallback](Options& own) {
      own.recovery = {.first_delay = 0ms, .fallback_device = fallback ? "cpu" : ""};
    });
    std::set<std::string> failed;
    for (int victim = 0;; ++victim) {
      std::string name;
      int calls = 0;
      const auto intercept = [&, answer = status](std::string_view call) {
        if (calls++ != victim) return DC_OK;
        name = call;
        return answer;
      };
      const WithDiscrete faults{{.connects_peers = true, .intercept = intercept}};
      SCOPED_TRACE("call " + std::to_string(victim));
      {
        const Runtime runtime{settings};
        Scenario scenario{runtime};
        (scenario.*run)();
        if (name.empty()) {
          EXPECT_EQ(scenario.errors, 0);
          return failed;
        }
        const bool may_lose = status == DC_DEVICE_LOST || status == DC_INTERRUPTED || name == "queue_poll" ||
                              name == "queue_wait" || name == "copy";  // A fill takes several copies.
        EXPECT_TRUE(may_lose || scenario.unreadable == 0) << name;
      }
      // A thread of the library may hold a device for a moment.
      EXPECT_TRUE(eventually([] { return discrete_counters().objects == 0; })) << "a leak after " << name;
      if (HasFailure()) return failed;
      failed.insert(name);
    }
  }
};
INSTANTIATE_TEST_SUITE_P(, Faults,
                         ::testing::Combine(::testing::Values(DC_FAILED, DC_OUT_OF_MEMORY, DC_BUSY, DC_BAD_CODE,
                                                              DC_INTERRUPTED, DC_DEVICE_LOST),
                                            ::testing::Bool()));

TEST_P(Faults, InAnyCallLeaveNoLeakAndNoWrongData) {
  EXPECT_THAT(fail_each_call(&Scenario::run_mixed),
              ElementsAre("allocate_unified", "connect", "copy", "device_info", "device_open", "download",
                          "fault_create", "fill", "follow", "launch", "memory_allocate", "memory_available",
                          "module_kernel", "module_load", "peer_copy", "pin", "prefetch", "queue_create", "queue_poll",
                          "queue_wait", "run", "start", "timestamp", "timestamp_elapsed", "upload", "wrap"));
}

TEST_P(Faults, InAStagedTransferLeaveNoLeakAndNoWrongData) {
  EXPECT_THAT(fail_each_call(&Scenario::run_staged), ::testing::IsSupersetOf({"pin", "upload", "download"}));
}

}  // namespace
}  // namespace dc::test
