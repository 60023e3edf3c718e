#include "fixture.hpp"

namespace dc::test {
namespace {

class RingOverflow : public RingTest {
 protected:
  /// Gives an inactive kernel with room for 5 the numbers below 20, and returns those that it then handles.
  std::vector<int> survivors(Overflow overflow, bool from_host) {
    const RingSystem rings = system();
    const RingKernel count = rings.launch("count", kernels::count, {}, false);
    const RingKernel slow = rings.launch("slow", kernels::add, {.capacity = 5, .overflow = overflow}, 0);
    from_host ? static_cast<void>(rings.receiver<int>("count")) : rings.connect("count", "slow");
    const auto in = rings.sender<int>(from_host ? "slow" : "count");
    const auto out = rings.receiver<int>("slow");
    count.activate();
    sent = from_host ? in.send(numbers(0, 20), overflow == Overflow::Block ? 20ms : kPatience) : in.send(20);
    EXPECT_TRUE(parks(rings));
    before = slow.status();
    unsent = count.status().unsent;
    slow.activate();
    if (!from_host) in.send(0);
    rings.drain(kPatience);
    told = count.states<unsigned>()[0];
    return receive_rest(out);
  }

  SendResult sent;
  RingStatus before;
  std::uint64_t unsent = 0;
  unsigned told = 0;
};
DC_TEST_ON_EVERY_BACKEND(RingOverflow);

TEST_P(RingOverflow, BlocksTheHostUntilItsTimeOut) {
  EXPECT_EQ(survivors(Overflow::Block, true), numbers(0, 5));
  EXPECT_EQ(sent.status, SendResult::Status::TimedOut);
  EXPECT_EQ(sent.accepted, 5);
  EXPECT_EQ(before.depth, 5);
  EXPECT_EQ(before.dropped + before.rejected, 0);
}

TEST_P(RingOverflow, BlocksAKernelAndLosesNothing) {
  EXPECT_EQ(survivors(Overflow::Block, false), numbers(0, 20));
  EXPECT_EQ(before.depth, 5);
  EXPECT_EQ(unsent, 16 - 5);
}

TEST_P(RingOverflow, RejectsAndTellsTheSender) {
  EXPECT_EQ(survivors(Overflow::Reject, true), numbers(0, 5));
  EXPECT_EQ(sent.status, SendResult::Status::Rejected);
  EXPECT_EQ(sent.accepted, 5);
  EXPECT_EQ(before.rejected, 15);
  EXPECT_EQ(survivors(Overflow::Reject, false), numbers(0, 5));
  EXPECT_EQ(before.rejected, 15);
  EXPECT_EQ(before.dropped, 0);
  EXPECT_EQ(told, 15);
}

TEST_P(RingOverflow, DropsTheNewestOrTheOldestAndCountsEach) {
  for (const bool from_host : {false, true}) {
    EXPECT_EQ(survivors(Overflow::DropOldest, from_host), numbers(15, 20));
    EXPECT_EQ(before.dropped, 15);
    EXPECT_EQ(survivors(Overflow::DropNewest, from_host), numbers(0, 5));
    EXPECT_EQ(before.dropped, 15);
    EXPECT_EQ(sent.dropped, from_host ? 15 : 0);
  }
}

TEST_P(RingOverflow, DropsTheOldestOfAHostThatIsQuickerThanTheHandler) {
  const RingSystem rings = system();
  const RingKernel slow = rings.launch("slow", kernels::dawdle, {.capacity = 300, .overflow = Overflow::DropOldest});
  const auto in = rings.sender<int>("slow");
  const auto out = rings.receiver<unsigned>("slow");
  rings.activate();
  EXPECT_TRUE(in.send(std::vector(3000, 1'000'000), kPatience));
  rings.terminate();
  EXPECT_LT(slow.status().processed, 1500);  // Had it waited, at least 2,400 would have been handled.
  EXPECT_EQ(slow.status().processed + slow.status().dropped, 3000);
}

TEST_P(RingOverflow, AppliesToEachReceiverByItself) {
  const RingSystem rings = system();
  rings.launch("count", kernels::count, {}, false);
  const auto in = rings.sender<int>("count");
  const auto rejects = rings.receiver<int>("count", {3, Overflow::Reject});
  const auto keeps_old = rings.receiver<int>("count", {4, Overflow::DropNewest});
  const auto keeps_new = rings.receiver<int>("count", {5, Overflow::DropOldest});
  rings.activate();
  in.send(10'000);
  rings.drain(kPatience);
  EXPECT_EQ(rejects.status().rejected, 9997);
  EXPECT_EQ(keeps_old.status().dropped, 9996);
  EXPECT_EQ(keeps_new.status().dropped, 9995);
  EXPECT_EQ(keeps_new.status().depth, 5);
  EXPECT_EQ(receive_rest(rejects), numbers(0, 3));
  EXPECT_EQ(receive_rest(keeps_old), numbers(0, 4));
  EXPECT_EQ(receive_rest(keeps_new), numbers(9995, 10'000));
  EXPECT_EQ(keeps_new.status().depth, 0);
}

TEST_P(RingOverflow, NamesWhatHoldsUpADrain) {
  const RingSystem rings = system({.stall_time = 300ms});
  rings.launch("count", kernels::count, {}, false);
  const auto in = rings.sender<int>("count");
  const auto out = rings.receiver<int>("count", {.capacity = 2});
  in.send(10);
  ASSERT_TRUE(parks(rings));
  EXPECT_THAT([&] { rings.drain(0s); }, refuses<TimeoutError>("drain: 'count' is inactive and has 1 message"));
  rings.activate();
  ASSERT_TRUE(parks(rings));
  EXPECT_FALSE(rings.status().is_quiet);
  EXPECT_THAT([&] { rings.drain(); }, refuses<TimeoutError>("the receiver of 'count' is full"));
  EXPECT_EQ(receive(out, 10), numbers(0, 10));
  rings.drain(kPatience);
}

}  // namespace
}  // namespace dc::test
