/// What every item of a ring kernel's launch has, and the two kinds that serve the lanes. Nothing here is for users.
#pragma once

#include <dotcompute/kernel/ring_queue.hpp>

#ifdef __DOTCOMPUTE__
#pragma clang system_header

namespace dc::detail::ring {

struct Launch {
  bool has(Flag flag) const { return (plan.flags & flag) != 0; }

  Word now() const {
    if (is_native()) {
      if (!has(kDispatched)) return static_cast<Word>(clock() >> kTickShift) | 1U;
    }
    return plan.now;
  }

  /// A time of the host's on this device's clock. Until the two have been compared, the launch is taken to be instant.
  Word from_host(Word time) const {
    if (time == 0 || plan.lifetime == 0) return time;
    const Word* line = memory.at(plan.halts);
    const bool is_measured = atomic_load(line[kOffsetEpoch]) == plan.epoch;
    return (time + (is_measured ? atomic_load(line[kOffset]) : started - plan.now)) | 1U;
  }

  /// Calls `turn`, which says whether it has moved anything, until the launch is to end.
  template <class Turn>
  void repeat(Word item, Word budget, bool has_moved, Turn turn) const {
    const Word* halt = memory.at(plan.halts) + (item / 32 & plan.halt_mask) * kLine;
    for (Word turns = 1;; ++turns) {
      const Word halted = atomic_load(*halt);  // For a resident, it arrives during the turn.
      if (budget != 0 && halted == plan.epoch) break;
      const bool moves = turn();
      has_moved = has_moved || moves;
      if (halted == plan.epoch) break;
      if (budget != 0) {
        if (!moves || turns == budget) break;
      } else if (turns % 16 == 0 || (!moves && has(kSpins))) {
        const Word time = now();
        if (time - started > plan.lifetime) break;
        if (has_moved) atomic_store(memory.arena[plan.pulse], time);
        has_moved = false;
      }
    }
    if (has_moved) atomic_store(memory.arena[plan.pulse], plan.now);
  }

  Memory memory;
  const Plan& plan;
  Word started = 0;  ///< Of a plan with a lifetime.
};

/// The one item of a resident system that reads the host's wishes across the bus. The others read its copies.
inline void watch(const Launch& launch) {
  const auto [arena, window] = launch.memory;
  const Plan& plan = launch.plan;
  for (Word time = launch.started; time - launch.started <= plan.lifetime; time = launch.now()) {
    atomic_store(window[kClock], time);
    atomic_store(window[kPulse], atomic_load(arena[plan.pulse]));
    Word wishes[4];
    read_quad(window, wishes);
    if (wishes[kHalt] != 0) break;
    write_quad(Quad{0, wishes[kOffset], wishes[kOffsetEpoch], 0}, arena + plan.halts);
  }
#pragma nounroll
  for (Word copy = 0; copy < kHaltCopies; ++copy) atomic_store(arena[plan.halts + copy * kLine], plan.epoch);
}

/// A gate moves the host's letters to the lanes' inboxes. So no atomic operation crosses a bus, and no lane that waits
/// for another kernel polls across one. It leaves rejecting and dropping new letters to the host.
template <int Words>
void serve_gate(const Launch& launch, Word gate) {
  const Plan& plan = launch.plan;
  Word* record = launch.memory.arena + plan.records + (plan.inbox.count + gate) * kRecordWords;
  Word& shared_head = *launch.memory.at(plan.inlets.head(gate));
  Word head = atomic_load(shared_head);
  Queues inbox = plan.inbox;
  if (inbox.policy != kDropOldest) inbox.policy = kBlock;
  Ticket ticket{record[kHasTicket] != 0, record[kTicket]};
  Word target = record[kTarget];
  // To drop the oldest, it must get ahead of its lanes: through all that it has, at up to three turns a letter.
  const bool hurries = plan.budget != 0 && inbox.policy == kDropOldest;
  launch.repeat(gate, hurries ? 3 * plan.inlets.capacity : plan.budget, false, [&] {
    Word letter[Words];
    if (!peek(launch.memory.at(plan.inlets.slot(gate, head)), plan.inlets.pitch, plan.inlets.lap(head), letter))
      return false;
    letter[kSentAt] = launch.from_host(letter[kSentAt]);
    target = letter[kAddressee];
    const Offer result = offer(launch.memory, inbox, target, letter, ticket);
    if (result == Offer::Delivered) atomic_store(shared_head, ++head);
    return result != Offer::Blocked;
  });
  record[kHasTicket] = ticket.is_held;
  record[kTicket] = ticket.position;
  record[kTarget] = target;
}

}  // namespace dc::detail::ring
#endif
