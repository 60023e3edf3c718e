/// A device's side of the queues of ring_layout.hpp. No operation waits. Nothing here is for users.
#pragma once

#include <dotcompute/kernel/atomic.hpp>
#include <dotcompute/kernel/ring_layout.hpp>

#ifdef __DOTCOMPUTE__
#pragma clang system_header

namespace dc::detail::ring {

/// A constant of the target: whether it has fences, a clock, and accesses to four words that tear none of them. The
/// code that this rules out goes even at level 0, provided that an `if` tests the call itself.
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

/// False unless the whole letter is there at one of so many looks.
template <int Words>
bool peek(const Word* slot, Word pitch, Word lap, Word (&letter)[Words], int looks = 1) {
  constexpr int kSlotWords = slot_words(Words - kEnvelope);
  Word words[kSlotWords];
#pragma nounroll
  while (true) {
    DC_DETAIL_UNROLL for (int i = 0; i < kSlotWords; i += 4) read_quad(slot + i / 4 * pitch, words + i);
    Word differences = 0;
    DC_DETAIL_UNROLL for (int i = 0; i < kSlotWords; ++i) differences |= words[i] ^ lap;
    if (differences <= kDataBits) break;
    if (--looks == 0) return false;
  }
  DC_DETAIL_UNROLL for (int i = 0; i < Words; ++i) letter[i] = letter_word(words, i);
  return true;
}

/// Only a whole letter is dropped: the producer of a partial one would go on to write over its successor.
inline bool drop_oldest(Memory memory, const Queues& queues, Word queue, Word head) {
  const Word* slot = memory.arena + queues.slot(queue, head);
  Word differences = 0;
#pragma nounroll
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

enum class Offer { Delivered, Dropped, Rejected, Again, Blocked };

/// `Words` may be more than the queue's messages have.
template <int Words>
void write_letter(Memory memory, const Queues& queues, Word queue, Word position, const Word (&letter)[Words]) {
  Word* slot = memory.at(queues.slot(queue, position));
  const Word lap = queues.lap(position);
  DC_DETAIL_UNROLL for (int i = 0; i < slot_words(Words - kEnvelope); i += 4) {
    const auto word = [&](int index) { return slot_word(letter, Words, i + index) | lap; };
    if (i == 0 || static_cast<Word>(i) < queues.words) write_quad(Quad{word(0), word(1), word(2), word(3)}, slot + i);
  }
}

/// For a queue whose policy lets producers wait. Returns a limit below which positions have room.
inline Word take_position(Memory memory, const Queues& queues, Word queue, Word& position) {
  Word* line = memory.arena + queues.tail(queue);
  if (queues.has_one_producer != 0) {
    position = line[kTail]++;
    return line[kLimit];
  }
  position = atomic_add(line[kTail], 1);
  return atomic_load(line[kLimit]);
}

/// Returns the queue's head, and tells the other producers what follows from it.
inline Word look_at_head(Memory memory, const Queues& queues, Word queue, Word position) {
  const Word head = atomic_load(*memory.at(queues.head(queue)));
  const Word limit = head + queues.capacity;
  if (is_before(position, limit)) atomic_store(memory.arena[queues.tail(queue) + kLimit], limit);
  return head;
}

/// Gets a position that has room, if the result is `Delivered`. The caller must then write its letter there.
inline Offer find_room(Memory memory, const Queues& queues, Word queue, Ticket& ticket) {
  Word* line = memory.arena + queues.tail(queue);
  if (queues.policy == kReject || queues.policy == kDropNewest) {
    const Word limit = atomic_load(line[kLimit]);
    const Word tail = ticket.position = atomic_load(line[kTail]);
    if (!is_before(tail, limit) && !is_before(tail, look_at_head(memory, queues, queue, tail) + queues.capacity)) {
      atomic_add(line[queues.policy == kReject ? kRejected : kDropped], 1);
      return queues.policy == kReject ? Offer::Rejected : Offer::Dropped;
    }
    return atomic_compare_exchange(line[kTail], tail, tail + 1) == tail ? Offer::Delivered : Offer::Again;
  }
  const bool is_new = !ticket.is_held;
  if (is_new) {
    const Word limit = take_position(memory, queues, queue, ticket.position);
    if (is_before(ticket.position, limit)) return Offer::Delivered;
  }
  const Word head = look_at_head(memory, queues, queue, ticket.position);
  ticket.is_held = !is_before(ticket.position, head + queues.capacity);
  if (!ticket.is_held) return Offer::Delivered;
  const bool has_dropped = queues.policy == kDropOldest && drop_oldest(memory, queues, queue, head);
  return has_dropped || is_new ? Offer::Again : Offer::Blocked;
}

template <int Words>
Offer offer(Memory memory, const Queues& queues, Word queue, const Word (&letter)[Words], Ticket& ticket) {
  const Offer result = find_room(memory, queues, queue, ticket);
  if (result == Offer::Delivered) write_letter(memory, queues, queue, ticket.position, letter);
  return result;
}

}  // namespace dc::detail::ring
#endif
