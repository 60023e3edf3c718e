/// The memory through which ring kernels and the host talk. Nothing here is for users. Stored bundles hold code for
/// this layout, so a change needs a new `kVersion`.
#pragma once

#ifdef __DOTCOMPUTE__
#define DC_DETAIL_UNROLL _Pragma("clang loop unroll(full)")
#else
#define DC_DETAIL_UNROLL
#endif

namespace dc::detail::ring {

inline constexpr unsigned kVersion = 1;

/// All memory is words, since every device has relaxed atomic operations on them, and some have nothing more.
using Word = unsigned;

/// The index of a word in the *arena*, which is the device's; or with `kInWindow` in the *window*, which the host
/// shares.
using Place = Word;
inline constexpr Place kInWindow = 1U << 31U;

/// Words that different parties write lie this far apart.
inline constexpr Word kLine = 32;

inline constexpr unsigned kMaxMessageBytes = 256;
inline constexpr unsigned kMaxOutboxes = 8;
inline constexpr unsigned kMaxBarriers = 4;

constexpr int words_for(unsigned bytes) { return static_cast<int>((bytes + 3) / 4); }

/// Positions in a queue count messages, and wrap around.
constexpr bool is_before(Word position, Word other) { return static_cast<int>(position - other) < 0; }

// A *letter* is a message behind these words. A time counts ticks; it is odd, or 0 if the message is not timed.
inline constexpr int kSentAt = 0;
inline constexpr int kAddressee = 1;  ///< The lane, for a gate to read.
inline constexpr int kEnvelope = 2;
inline constexpr int kTickShift = 5;  ///< A tick is 32 ns.
inline constexpr Word kTimedOneIn = 16;

// A *slot* of a queue holds a letter. Each of its words has the number of the queue's lap in its top two bits, so a
// reader can tell a whole letter from a partial one without any fence. The first word of every 16 keeps the bits that
// this displaces in the other 15.
inline constexpr Word kDataBits = (1U << 30U) - 1;

constexpr int slot_words(int message_words) {
  const int letter = kEnvelope + message_words;
  return (letter + (letter + 14) / 15 + 3) / 4 * 4;
}

/// The `index`th word of the slot for a letter of `words`, without its lap.
constexpr Word slot_word(const Word* letter, int words, int index) {
  const int first = index / 16 * 15;
  if (index % 16 != 0) return first + index % 16 <= words ? letter[first + index % 16 - 1] & kDataBits : 0;
  Word displaced = 0;
  DC_DETAIL_UNROLL for (int i = 0; i < 15 && first + i < words; ++i) displaced |= letter[first + i] >> 30U << (2 * i);
  return displaced;
}

constexpr Word letter_word(const Word* slot, int index) {
  const int first = index / 15 * 16;
  return (slot[first + 1 + index % 15] & kDataBits) | (slot[first] >> (2 * (index % 15)) << 30U);
}

/// In the order of `dc::Overflow`.
enum Policy : Word { kBlock, kReject, kDropOldest, kDropNewest };

// The line of a queue's producers. They take positions from its tail; its head has a line of its own.
inline constexpr Word kTail = 0;
inline constexpr Word kLimit = 1;  ///< A position below this has room. It may lag behind.
inline constexpr Word kDropped = 2;
inline constexpr Word kRejected = 3;

/// A row of equal queues, such as one for each lane of a kernel.
struct Queues {
  Place slots;
  Place heads;
  Place tails;
  Word count;
  Word capacity;
  Word shift;   ///< A queue has `1 << shift` slots.
  Word words;   ///< Of a slot.
  Word step;    ///< From a slot to the next.
  Word pitch;   ///< From four words of a slot to its next four. 4, except in the queues from the host.
  Word stride;  ///< From a queue's slots to the next one's.
  Word policy;
  Word has_one_producer;
  Word is_last;  ///< Of the routes of an outbox.

  /// Positions start just before they wrap around, so that every run tests that.
  constexpr Word start() const { return 0 - (4U << shift); }
  constexpr Word lap(Word position) const { return ((position >> shift) + 1) << 30U; }
  /// Of a slot's `index`th word from its first.
  constexpr Word distance(Word index) const { return index / 4 * pitch + index % 4; }
  constexpr Place slot(Word queue, Word position) const {
    return slots + queue * stride + (position & ((1U << shift) - 1)) * step;
  }
  constexpr Place head(Word queue) const { return heads + queue * kLine; }
  constexpr Place tail(Word queue) const { return tails + queue * kLine; }
};
inline constexpr Word kRouteWords = sizeof(Queues) / sizeof(Word);

enum Phase : Word {
  kUnborn,     ///< Its state is yet to be made.
  kIdle,       ///< It takes the next message.
  kReady,      ///< It has a message, for which the handler is to be called.
  kSending,    ///< It delivers what the handler has sent.
  kAtBarrier,  ///< It has arrived at `kBarrier`.
};

/// The words of a lane's record. A gate has one too, for its `kPhase` and its ticket.
enum Field : Word {
  // Counters, which are always up to date, and wrap around.
  kCalls,  ///< Grows before and after each call of the handler, so an odd number outside one tells of a trap.
  kProcessed,
  kSent,
  kErrors,
  kDiscarded,
  kRefused,
  kSamples,
  kLatencyLow,
  kLatencyHigh,
  kLatencyMost,
  kTaken,  ///< Messages from its inbox, whose head may lag behind.
  // Where it stands, which is up to date between launches.
  kPhase,
  kPosts,
  kNextPost,
  kRoute,
  kTarget,
  kHasTicket,
  kTicket,
  kIsSuspended,
  kResumeLow,
  kResumeHigh,
  kBarrier,   ///< Its place, or 0.
  kOpening,   ///< The number that it waits to see there.
  kOwnPulse,  ///< For a launch of only some lanes.
  kCursors,   ///< For each outbox, the key of the next message that has none.
  kRecordWords = kCursors + kMaxOutboxes,
};

// A *post* is a message that waits in its lane's outbox, behind these words.
inline constexpr int kKey = 0;
inline constexpr int kFirstRoute = 1;
inline constexpr Word kToAll = 1U << 31U;  ///< Beside the route.

// The words of a barrier. Those who wait read another line than those who arrive.
inline constexpr Word kArrivals = 0;
inline constexpr Word kOpenings = kLine;
inline constexpr Word kParties = kLine + 1;

// The window's line that the host writes, and the copies of it that the watcher keeps in the arena.
inline constexpr Word kHalt = 0;         ///< 1 if the launches are to end. In a copy, their epoch.
inline constexpr Word kOffset = 1;       ///< The device's clock less the host's.
inline constexpr Word kOffsetEpoch = 2;  ///< In which that was measured.
inline constexpr Word kHaltCopies = 32;
// The window's line that the watcher writes.
inline constexpr Word kClock = kLine;
inline constexpr Word kPulse = kLine + 1;

enum Mode : Word { kInactive, kActive, kTerminated };

enum Flag : Word {
  kReleases = 1,    ///< Others may read what its handler writes to buffers.
  kAcquires = 2,    ///< And the other way round.
  kDirect = 4,      ///< The lanes' inboxes are the host's own queues.
  kDispatched = 8,  ///< No two launches overlap, and only their ends order memory.
  kWatches = 16,    ///< The first item is the watcher.
  kSpins = 32,      ///< No lane shares its subgroup, so one may poll without holding up another.
};

/// What one launch of a ring kernel is told. Its items are the watcher, the gates and the lanes, with gaps between.
struct Plan {
  Queues inbox;
  Queues inlets;  ///< From the host; one for each gate.
  Word first_gate;
  Word first_lane;
  Word spread;    ///< Of every 32 items from there on, so many are lanes.
  Place records;  ///< The lanes', then the gates'.
  Place rooms;    ///< For each lane its state, its visits to each barrier, the letter that it holds, and its posts.
  Word room_words;
  Word state_words;
  Word max_posts;
  Place routes[kMaxOutboxes];
  Place barriers[kMaxBarriers];
  Word mode;
  Word flags;

  Word budget;  ///< A lane ends after this many turns, or when it can do nothing. With 0 it is resident.
  Word epoch;
  Place halts;     ///< A lane ends when it reads `epoch` here,
  Word halt_mask;  ///< on one of this many lines, plus one,
  Word lifetime;   ///< or if it is resident, after this many ticks.
  Place pulse;     ///< Gets a time whenever something has moved.
  Word now;        ///< The host's clock.
};

}  // namespace dc::detail::ring
