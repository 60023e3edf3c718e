/// A device's side of the queues of ring_layout.hpp. No operation waits. Nothing here is for users.
#pragma once

#include <dotcompute/kernel/atomic.hpp>
#include <dotcompute/kernel/ring_layout.hpp>

#ifdef __DOTCOMPUTE__
#pragma clang system_header

namespace dc::detail::ring {

/// A constant of the target: whether it has fences, a clock, and accesses to four words that tear none of them. The code
/// that this rules out goes even at level 0, provided that an `if` tests the call itself.
bool is_native() noexcept __asm__("dc.is_native");
/// In nanoseconds.
Index clock() noexcept __asm__("dc.clock");

using Quad = Word __attribute__((ext_vector_type(4)));

struct Memory {
  Word* at(Place place) const { return (place & kInWindow) != 0 ? window + (place & ~kInWindow) : arena + place; }

  Word* arena;
  Word* window;
};

inline void read_quad(const Word* from, Word* to) {
  if (is_native()) {
    const Quad quad = *reinterpret_cast<const volatile Quad*>(from);
    DC_DETAIL_UNROLL for (int i = 0; i < 4; ++i) to[i] = quad[i];
  } else {
    DC_DETAIL_UNROLL for (int i = 0; i < 4; ++i) to[i] = atomic_load(from[i]);
  }
}

inline void write_quad(Quad quad, Word* to) {
  if (is_native()) {
    *reinterpret_cast<volatile Quad*>(to) = quad;
  } else {
    DC_DETAIL_UNROLL for (int i = 0; i < 4; ++i) atomic_store(to[i], quad[i]);
  }
}

/// False unless the whole letter is there.
template <int Words>
bool peek(const Word* slot, Word lap, Word (&letter)[Words]) {
  constexpr int kSlotWords = slot_words(Words - kEnvelope);
  Word words[kSlotWords];
  DC_DETAIL_UNROLL for (int i = 0; i < kSlotWords; i += 4) read_quad(slot + i, words + i);
  Word differences = 0;
  DC_DETAIL_UNROLL for (int i = 0; i < kSlotWords; ++i) differences |= words[i] ^ lap;
  if (differences > kDataBits) return false;
  DC_DETAIL_UNROLL for (int i = 0; i < Words; ++i) letter[i] = letter_word(words, i);
  return true;
}

/// Only a whole letter is dropped: the producer of a partial one would go on to write over its successor.
inline bool drop_oldest(Memory memory, const Queues& queues, Word queue, Word head) {
  const Word* slot = memory.arena + queues.slot(queue, head);
  Word differences = 0;
  for (Word i = 0; i < queues.words; ++i) differences |= atomic_load(slot[i]) ^ queues.lap(head);
  if (differences > kDataBits) return false;
  if (atomic_compare_exchange(memory.arena[queues.head(queue)], head, head + 1) == head) {
    atomic_add(memory.arena[queues.tail(queue) + kDropped], 1);
  }
  return true;
}

/// A position that a producer has taken, and must fill before it takes another. Taking one never fails, so producers
/// neither retry nor overtake each other, however many wait for a full queue.
struct Ticket {
  bool is_held = false;
  Word position = 0;
};

enum class Offer { Delivered, Rejected, Again, Blocked };

/// `Words` may be more than the queue's messages have.
template <int Words>
Offer offer(Memory memory, const Queues& queues, Word queue, const Word (&letter)[Words], Ticket& ticket) {
  Word* line = memory.arena + queues.tail(queue);
  const bool is_alone = queues.has_one_producer != 0;
  const Word limit = is_alone ? line[kLimit] : atomic_load(line[kLimit]);
  Word head = 0;
  const auto has_room = [&](Word position) {
    if (is_before(position, limit)) return true;
    head = atomic_load(*memory.at(queues.head(queue)));
    if (head + queues.capacity != limit) atomic_store(line[kLimit], head + queues.capacity);
    return is_before(position, head + queues.capacity);
  };

  const bool is_new = !ticket.is_held;
  if (is_new && (queues.policy == kReject || queues.policy == kDropNewest)) {
    ticket.position = atomic_load(line[kTail]);
    if (!has_room(ticket.position)) {
      atomic_add(line[queues.policy == kReject ? kRejected : kDropped], 1);
      return queues.policy == kReject ? Offer::Rejected : Offer::Delivered;
    }
    if (atomic_compare_exchange(line[kTail], ticket.position, ticket.position + 1) != ticket.position) {
      return Offer::Again;
    }
  } else {
    if (is_new) ticket.position = is_alone ? line[kTail]++ : atomic_add(line[kTail], 1);
    ticket.is_held = true;
    if (!has_room(ticket.position)) {
      const bool has_dropped = queues.policy == kDropOldest && drop_oldest(memory, queues, queue, head);
      return has_dropped || is_new ? Offer::Again : Offer::Blocked;
    }
  }

  Word* slot = memory.at(queues.slot(queue, ticket.position));
  const Word lap = queues.lap(ticket.position);
  DC_DETAIL_UNROLL for (int i = 0; i < slot_words(Words - kEnvelope); i += 4) {
    const auto word = [&](int index) { return slot_word(letter, Words, i + index) | lap; };
    if (i == 0 || static_cast<Word>(i) < queues.words) write_quad(Quad{word(0), word(1), word(2), word(3)}, slot + i);
  }
  ticket.is_held = false;
  return Offer::Delivered;
}

}  // namespace dc::detail::ring
#endif
