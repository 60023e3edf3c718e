/// What a random kernel that the host's compiler has built shares with the test that runs it.
#pragma once

#include <dotcompute/kernel/span.hpp>

namespace reference {

struct Arguments {
  dc::Span<const unsigned char> bytes;
  dc::Span<const unsigned> words;
  dc::Span<unsigned> out;
  int n = 0;
  unsigned seed = 0;
  dc::Shared<unsigned> shared;
};

/// What one item brings to an operation.
struct Offer {
  bool is_present = false;
  unsigned long long bits = 0;
};

/// The offers of a subgroup's 32 lanes, or of all the subgroups of a group. Valid until the item's next meeting.
struct Meeting {
  dc::Span<const Offer> offers;
  int self = 0;
};

/// Keeps the running item's place in the source: the line and iteration of each loop around it, the line of each call
/// that led there, and last its own line. Items meet if their places are equal. So within one iteration lines must
/// run in rising order, and an item that makes one call on a line must make them all.
class Scheduler {
 public:
  /// A loop or a call.
  virtual void enter(int line) = 0;
  virtual void next_iteration() = 0;
  virtual void leave() = 0;

  virtual Meeting meet_subgroup(int line, unsigned long long bits) = 0;
  virtual Meeting meet_group(int line, unsigned long long bits) = 0;

 protected:
  ~Scheduler() = default;
};

using Entry = void(Scheduler&, const dc::Context&, const Arguments&);

}  // namespace reference
