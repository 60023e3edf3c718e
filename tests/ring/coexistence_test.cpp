/// Ring kernels beside other work on their device.
#include "fixture.hpp"

namespace dc::test {
namespace {

class RingNeighbours : public RingTest {};
DC_TEST_ON_EVERY_BACKEND(RingNeighbours);

TEST_P(RingNeighbours, LetNewKernelsLoadAndBuffersGo) {
  auto rows = runtime().buffer<int>(8 * 4);
  const RingSystem rings = system({.park_after = kPatience});
  const RingKernel relay = rings.launch("relay", kernels::relay_rows, {.lanes = 8}, rows.view(8, 4));
  rings.connect("relay", "relay");
  const auto in = rings.sender<Tagged>("relay");
  rings.activate();
  in.send({-1, 2'000'000'000});

  for (int round = 0; round < 3; ++round) {
    const std::uint64_t before = relay.status().processed;
    {
      const Module module = runtime().compile(
          "#include <dotcompute/kernel.hpp>\nDC_KERNEL void set(dc::Span<int> a) { a[0] = " + std::to_string(round) +
          "; }");
      auto fresh = queue().buffer<int>(1 << 20);
      queue().launch(module.kernel("set"), Grid{1}, fresh);
      EXPECT_EQ(fresh.get(0), round);
    }
    device().trim();
    EXPECT_TRUE(eventually([&] { return relay.status().processed > before + 10; }));
  }
  for (const Tally& lane : relay.states<Tally>()) EXPECT_EQ(lane.count, 0);
}

TEST_P(RingNeighbours, RunBesideAnotherSystem) {
  std::vector<std::pair<Sender<int>, Receiver<int>>> ends;
  for (int amount = 0; amount < 3; ++amount) {
    const RingSystem rings = system();
    rings.launch("add", kernels::add, {}, amount);
    ends.emplace_back(rings.sender<int>("add"), rings.receiver<int>("add"));
    rings.activate();
  }
  for (int value = 0; value < 50; ++value) {
    for (const auto& [in, out] : ends) {
      in.send(value);
      value = receive(out, 1).at(0);
    }
    EXPECT_EQ(value % 4, 3);
  }
}

TEST_P(RingNeighbours, AreRefusedIfTheyCannotAllBeResident) {
  if (!is_gpu()) GTEST_SKIP() << "the device keeps no kernel resident";
  const auto start = [&](Index lanes) {
    const RingSystem rings = system();
    rings.launch("tally", kernels::tally, {.lanes = lanes, .capacity = 1, .group_size = 1});
    rings.activate();
    return rings;
  };
  const Index half = device().info().compute_units * 12;  // A multiprocessor runs 16 to 32 groups.
  EXPECT_THAT([&] { start(3 * half); }, refuses("cannot all be resident", "'tally' needs", "use fewer lanes"));
  const RingSystem first = start(half);
  EXPECT_THAT(
      [&] {
        const auto second = start(half);
        start(half);
      },
      refuses("other systems leave"));
  first.terminate();
  start(half).drain(kPatience);
}

TEST_P(RingNeighbours, AreCheckedInCheckedMode) {
  restart(options_with([](Options& own) { own.check = true; }));
  auto table = runtime().buffer<int>(numbers(5, 9));
  auto found = runtime().buffer<int>(5);
  const RingSystem rings = system();
  rings.launch("add", kernels::add, {.lanes = 2}, 0);
  rings.launch("gather", kernels::gather, {.lanes = 2}, table, found);
  rings.connect("add", "gather");
  const auto in = rings.sender<int>("add");
  rings.activate();
  in.send(numbers(0, 4));
  rings.drain(kPatience);
  in.send(4);
  EXPECT_THAT([&] { rings.drain(kPatience); }, refuses<CheckError>("'table'", "kernels.cpp"));
  rings.terminate();
  EXPECT_THAT(found.to_vector(), ElementsAre(5, 6, 7, 8, 0));
}

TEST_P(RingNeighbours, PrintAndCompileAtRunTimeAtAnyLevel) {
  constexpr const char* kSource = R"(#include <dotcompute/ring_kernel.hpp>
    template <class T> DC_KERNEL void say(const dc::Message<T>& in, dc::Outbox<T> out, T factor) {
      dc::printf("got %d\n", *in);
      out.send(*in * factor);
    }
    DC_INSTANTIATE(say_int, say<int>);)";
  for (const int level : {0, 3}) {
    CompileOptions compile;
    compile.optimization = level;
    const RingSystem rings = system();
    rings.launch("say", runtime().compile(kSource, compile).kernel("say_int"), {}, arg("factor", 3));
    const auto in = rings.sender<int>("say");
    const auto out = rings.receiver<int>("say");
    ::testing::internal::CaptureStdout();
    rings.activate();
    in.send(numbers(1, 3));
    rings.drain(kPatience);
    EXPECT_EQ(::testing::internal::GetCapturedStdout(), "got 1\ngot 2\n");
    EXPECT_THAT(receive_rest(out), ElementsAre(3, 6));
  }
}

}  // namespace
}  // namespace dc::test
