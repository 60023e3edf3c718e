#include "ring/census.hpp"

#include <algorithm>
#include <cstring>

namespace dc::detail::ring {

Census::Census(Machine& machine)
    : machine_(machine),
      books_(machine.layout.books),
      previous_(books_.size()),
      members_(machine.members.size()),
      receivers_(machine.outlets.size()) {}

void Census::take() {
  machine_.read_arena(0, previous_);
  books_.swap(previous_);
  const auto growth = [&](Place place) { return books_[place] - previous_[place]; };
  const auto add_queues = [&](Totals& totals, const Queues& queues) {
    for (Word queue = 0; queue < queues.count; ++queue) {
      totals.dropped += growth(queues.tail(queue) + kDropped);
      totals.rejected += growth(queues.tail(queue) + kRejected);
    }
  };
  for (std::size_t i = 0; i < receivers_.size(); ++i) add_queues(receivers_[i], machine_.layout.outlets[i]);
  for (std::size_t i = 0; i < members_.size(); ++i) {
    const Plan& plan = machine_.layout.plans[i];
    Totals& totals = members_[i];
    add_queues(totals, plan.inbox);
    for (Word lane = 0; lane < plan.inbox.count; ++lane) {
      const Place record = plan.records + lane * kRecordWords;
      totals.processed += growth(record + kProcessed);
      totals.sent += growth(record + kSent);
      totals.errors += growth(record + kErrors);
      totals.dropped += growth(record + kDiscarded);
      totals.samples += growth(record + kSamples);
    }
  }
}

std::optional<Census::Claim> Census::claim(std::size_t member, Word item) const {
  const Word* own = record(member, item);
  if (own[kHasTicket] == 0 || own[kCalls] % 2 != 0) return std::nullopt;
  Queues queues = machine_.layout.plans[member].inbox;
  if (item < queues.count) {
    if (own[kPhase] != kSending || own[kRoute] > books_.size() - kRouteWords) return std::nullopt;
    std::memcpy(&queues, &books_[own[kRoute]], sizeof queues);
  }
  // A record that was being written as it was read may name no route.
  if (queues.is_last > 1 || queues.tails == 0 || own[kTarget] >= queues.count) return std::nullopt;
  return Claim{queues, own[kTarget], is_before(own[kTicket], word(queues.head(own[kTarget])) + queues.capacity)};
}

void Census::take_last() {
  take();
  for (std::size_t i = 0; i < members_.size(); ++i) {
    const Plan& plan = machine_.layout.plans[i];
    for (Word item = 0; item < plan.inbox.count + plan.inlets.count; ++item) {
      if (const std::optional<Claim> held = claim(i, item); held && held->has_room) ++unfilled_[held->queues.tails];
    }
  }
}

Word Census::word(Place place) const {
  return (place & kInWindow) != 0 ? load(machine_.window[index_of(place)]) : books_[place];
}

/// A tail also counts the producers that wait, and a head may have been read after it.
std::uint64_t Census::depth(const Queues& queues) const {
  std::uint64_t sum = 0;
  for (Word queue = 0; queue < queues.count; ++queue) {
    const Word head = word(queues.head(queue));
    const Word tail = word(queues.tail(queue) + kTail);
    if (is_before(head, tail)) sum += std::min(tail - head, queues.capacity);
  }
  const auto unfilled = unfilled_.find(queues.tails);
  return unfilled != unfilled_.end() ? sum - std::min(sum, unfilled->second) : sum;
}

RingStatus Census::member(std::size_t index) const {
  const Plan& plan = machine_.layout.plans[index];
  const Inlets& inlets = machine_.inlets[index];
  const Totals& totals = members_[index];
  RingStatus status;
  status.depth = inlets.depth() + ((plan.flags & kDirect) != 0 ? 0 : depth(plan.inbox));
  status.dropped = totals.dropped + inlets.dropped;
  status.rejected = totals.rejected + inlets.rejected;
  status.processed = totals.processed;
  status.errors = totals.errors;
  status.sent = totals.sent;
  std::uint64_t ticks = 0;
  std::uint64_t most = 0;
  for (Word lane = 0; lane < plan.inbox.count; ++lane) {
    const Word* own = record(index, lane);
    ticks += std::uint64_t{own[kLatencyHigh]} << 32U | own[kLatencyLow];
    most = std::max<std::uint64_t>(most, own[kLatencyMost]);
    if (own[kPhase] == kSending) status.unsent += own[kPosts] - std::min(own[kNextPost], own[kPosts]);
  }
  const auto to_time = [](double count) { return std::chrono::duration<double, std::nano>{count * (1 << kTickShift)}; };
  status.latency = {
      totals.samples,
      to_time(static_cast<double>(ticks) / static_cast<double>(std::max<std::uint64_t>(totals.samples, 1))),
      to_time(static_cast<double>(most))};
  return status;
}

InboxStatus Census::receiver(std::size_t index) const {
  const Outlet& outlet = machine_.outlets[index];
  const std::uint64_t waiting = depth(outlet.queues);
  return {outlet.keeps != 0 ? std::min<std::uint64_t>(waiting, outlet.keeps) : waiting,
          receivers_[index].dropped + outlet.dropped, receivers_[index].rejected};
}

std::uint64_t Census::in_hand(std::size_t index) const {
  std::uint64_t count = 0;
  for (Word lane = 0; lane < machine_.layout.plans[index].inbox.count; ++lane) {
    const Word* own = record(index, lane);
    const bool is_kept = own[kPhase] == kReady || (own[kPhase] != kIdle && own[kIsSuspended] != 0);
    count += is_kept && own[kCalls] % 2 == 0 ? 1 : 0;
  }
  return count;
}

std::uint64_t Census::trapped(std::size_t index) const {
  std::uint64_t count = 0;
  for (Word lane = 0; lane < machine_.layout.plans[index].inbox.count; ++lane) count += record(index, lane)[kCalls] % 2;
  return count;
}

bool Census::is_quiet() const {
  for (std::size_t i = 0; i < members_.size(); ++i) {
    const RingStatus status = member(i);
    if (status.depth + status.unsent + in_hand(i) != 0) return false;
  }
  return true;
}

}  // namespace dc::detail::ring
