/// The host's side of the queues in the window. No call waits or takes a lock.
#pragma once

#include <dotcompute/kernel/ring_layout.hpp>

#include <atomic>
#include <cstddef>
#include <cstdint>
#include <optional>
#include <span>
#include <vector>

namespace dc::detail::ring {

/// Whether a slot holds the whole letter of this position.
bool is_written(const Queues& queues, const Word* window, Word queue, Word position);

/// The queues from the host to one kernel.
class Inlets {
 public:
  /// What one call of `push` takes at most.
  static constexpr std::size_t kBatch = 4096;

  Inlets(const Queues& shape, Word* window, Word lane_count, std::uint32_t size);

  /// A letter for each of these lanes, whose messages lie `step` bytes apart. Returns how many had room. They are the
  /// first.
  std::size_t push(std::span<const Word> addressees, const std::byte* messages, std::size_t step);
  /// The lane for the first of so many messages that have no key.
  Word next_lane(std::size_t messages);
  /// Positions that are taken, and that the device has not passed.
  std::uint64_t depth() const;
  Word tail(Word queue) const;
  /// Nothing unless that letter is there.
  std::optional<Word> addressee(Word queue, Word position) const;

  const Queues queues;
  const Word lanes;
  const std::uint32_t message_size;
  std::atomic<std::uint64_t> dropped = 0;
  std::atomic<std::uint64_t> rejected = 0;
  std::atomic<bool> is_closed = false;

 private:
  struct alignas(64) Producers {
    Word tail;
    Word limit;
  };

  bool reserve(Word queue, Word& position);

  Word* const window_;
  std::vector<Producers> ends_;
  std::atomic<std::uint64_t> turn_ = 0;
};

/// The queue of one receiver.
class Outlet {
 public:
  /// `kept` is 0, or how many of the newest messages it keeps.
  Outlet(const Queues& shape, Word* window, std::uint32_t message_size, Word kept);

  /// `was_full` is set if a producer may have been waiting for the room.
  std::size_t pop(std::byte* messages, std::size_t most, bool& was_full);
  /// Drops what it does not keep, and returns whether that was anything.
  bool trim();
  Word head() const;

  const Queues queues;
  const Word keeps;
  std::atomic<std::uint64_t> dropped = 0;

 private:
  bool read(Word position, std::byte* message) const;

  Word* const window_;
  const std::uint32_t message_size_;
};

}  // namespace dc::detail::ring
