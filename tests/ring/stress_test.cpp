#include <atomic>
#include <cstdlib>
#include <thread>

#include "fixture.hpp"

namespace dc::test {
namespace {

class RingStress : public RingTest {
 protected:
  /// DOTCOMPUTE_TEST_MESSAGES sets a longer run.
  std::uint64_t messages_wanted() {
    if (const char* given = std::getenv("DOTCOMPUTE_TEST_MESSAGES")) return std::strtoull(given, nullptr, 10);
    return is_gpu() ? 20'000'000 : GetParam().backend == "cpu" ? 2'000'000 : 40'000;
  }

  /// Two kernels and three threads of the host send to the same small queues, while a fourth keeps interrupting.
  void flood(Overflow overflow, std::uint64_t total) {
    constexpr unsigned kHosts = 3;
    const unsigned lanes = is_gpu() ? 30 : 4;
    const unsigned targets = is_gpu() ? 64 : 4;
    const auto each = static_cast<unsigned>(total / (2 * lanes * targets) + 1);
    const unsigned each_from_host = std::min(each, 2000U);
    const RingSystem rings = system();
    rings.launch("left", kernels::produce, {.lanes = lanes}, kHosts, targets);
    rings.launch("right", kernels::produce, {.lanes = lanes, .max_sends = 1}, kHosts + lanes, targets);
    const RingKernel audit =
        rings.launch("audit", kernels::audit, {.lanes = targets, .capacity = 6, .overflow = overflow});
    std::vector<Sender<unsigned>> starts;
    for (const char* name : {"left", "right"}) {
      rings.connect(name, "audit");
      starts.push_back(rings.sender<unsigned>(name));
    }
    const auto in = rings.sender<Note>("audit");
    rings.activate();
    for (const auto& start : starts) start.broadcast(each);
    {
      const std::jthread interrupter{[&](const std::stop_token& stop) {
        for (; !stop.stop_requested(); std::this_thread::sleep_for(5ms)) {
          audit.deactivate();
          EXPECT_EQ(audit.status().errors, 0);
          audit.activate();
        }
      }};
      std::vector<std::jthread> hosts;
      hosts.reserve(kHosts);
      for (unsigned source = 0; source < kHosts; ++source) {
        hosts.emplace_back([&, source] {
          for (unsigned i = 0; i < each_from_host * targets; ++i) in.send_to(i, Note::make(source, i / targets));
        });
      }
    }
    rings.drain(10 * kPatience);

    const RingStatus status = audit.status();
    const std::uint64_t sent = (std::uint64_t{2} * lanes * each + kHosts * each_from_host) * targets;
    std::uint64_t received = 0;
    for (const Audit& lane : audit.states<Audit>()) {
      EXPECT_EQ(lane.torn, 0);
      EXPECT_EQ(lane.repeated, 0);
      EXPECT_TRUE(overflow != Overflow::Block || lane.skipped == 0) << lane.skipped;
      received += lane.received;
    }
    EXPECT_EQ(received, status.processed);
    EXPECT_EQ(received + status.dropped + status.rejected, sent);
    EXPECT_TRUE(overflow != Overflow::Block || received == sent) << received;
  }
};
DC_TEST_ON_EVERY_BACKEND(RingStress);

TEST_P(RingStress, LosesDoublesAndTearsNothing) { flood(Overflow::Block, messages_wanted()); }

TEST_P(RingStress, CountsAllThatAPolicyLoses) {
  for (const Overflow overflow : {Overflow::Reject, Overflow::DropOldest, Overflow::DropNewest}) {
    flood(overflow, messages_wanted() / 20);
  }
}

TEST_P(RingStress, ServesSeveralSendingAndReceivingThreads) {
  constexpr int kThreads = 3;
  const int each = GetParam().backend == "cpu" || is_gpu() ? 30'000 : 3000;
  const RingSystem rings = system();
  rings.launch("echo", kernels::add, {.lanes = 4, .capacity = 16}, 0);
  const auto in = rings.sender<int>("echo");
  const auto out = rings.receiver<int>("echo", {.capacity = 32});
  rings.activate();
  std::vector<std::atomic<int>> seen(static_cast<std::size_t>(kThreads) * each);
  {
    std::vector<std::jthread> receivers;
    std::vector<std::jthread> senders;
    for (int thread = 0; thread < kThreads; ++thread) {
      receivers.emplace_back([&, thread] {
        std::vector<int> batch(1 + thread * 5);
        while (const std::size_t count = out.receive(batch)) {
          for (const int value : std::span{batch}.first(count)) ++seen.at(value);
        }
      });
      senders.emplace_back([&, thread] {
        const std::vector<int> own = numbers(thread * each, (thread + 1) * each);
        const std::size_t step = thread == 0 ? 1 : 100;
        for (std::size_t i = 0; i < own.size(); i += step)
          EXPECT_TRUE(in.send(std::span{own}.subspan(i, step), kPatience));
      });
    }
    senders.clear();
    EXPECT_NO_THROW(rings.drain(kPatience));
    rings.terminate();
  }
  EXPECT_EQ(std::ranges::count_if(seen, [](const std::atomic<int>& times) { return times == 1; }), seen.size());
}

}  // namespace
}  // namespace dc::test
