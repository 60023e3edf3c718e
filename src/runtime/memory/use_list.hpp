#pragma once

#include <cstdint>
#include <memory>
#include <span>
#include <vector>

#include "runtime/memory/range_set.hpp"

namespace dc::detail {

class QueueState;

/// A command that reads or writes some bytes.
struct Use {
  std::shared_ptr<QueueState> queue;
  std::uint64_t sequence;
  Range range;
  bool write;

  bool conflicts(Range other, bool other_writes) const { return (write || other_writes) && range.overlaps(other); }
};

/// Waits for them, and leaves their traps to be reported.
void settle(std::span<const Use> uses);

/// The commands that may still be using one block of memory, or whose trap has not been reported. It stays short: an
/// entry may stand for several commands, and so claim more bytes or a later finish than any of them.
class UseList {
 public:
  /// Makes the next command of `queue` follow the commands that it conflicts with.
  void order(QueueState& queue, Range range, bool write) const;
  /// The conflicting commands that are not known to be done.
  std::vector<Use> unfinished(Range range, bool write) const;
  /// The command has been put in `order` with the same arguments.
  void add(QueueState& queue, std::uint64_t sequence, Range range, bool write);

  /// Takes over a use of other memory, which is done but may owe the report of a trap.
  void adopt(const Use& use) { uses_.push_back(use); }
  /// Forgets the commands that are done and have no trap to report.
  void drop_settled();
  template <class Predicate>
  void remove_if(Predicate predicate) {
    std::erase_if(uses_, predicate);
  }

  auto begin() const { return uses_.begin(); }
  auto end() const { return uses_.end(); }

 private:
  static constexpr std::size_t kLongList = 16;

  void shorten();

  std::vector<Use> uses_;
  std::size_t longest_ = kLongList;  ///< Grows while many queues read at once, which no `shorten` can merge.
};

}  // namespace dc::detail
