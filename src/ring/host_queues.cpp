#include "ring/host_queues.hpp"

#include <algorithm>
#include <array>
#include <cstring>
#include <utility>

#include "ring/layout.hpp"
#include "ring/words.hpp"

namespace dc::detail::ring {
namespace {

constexpr int kLongestLetter = kEnvelope + words_for(kMaxMessageBytes);
constexpr int kLongestSlot = slot_words(words_for(kMaxMessageBytes));

struct Letter {
  Word time;
  Word lane;
  const std::byte* message;
  std::uint32_t size;
};

/// `Words` is the number of the letter's words, or 0 if only its size tells.
template <int Words>
[[gnu::flatten]] void write_slot(Word* slot, Word pitch, Word lap, const Letter& given) {
  const int words = Words != 0 ? Words : kEnvelope + words_for(given.size);
  std::array<Word, Words != 0 ? Words : kLongestLetter> letter;
  letter[kSentAt] = given.time;
  letter[kAddressee] = given.lane;
  letter[words - 1] = 0;
  std::memcpy(&letter[kEnvelope], given.message, Words != 0 ? (Words - kEnvelope) * sizeof(Word) : given.size);
  constexpr int kMost = Words != 0 ? slot_words(Words - kEnvelope) : 0;
  const auto write = [&](int index) {
    store(slot[index / 4 * pitch + index % 4], slot_word(letter.data(), words, index) | lap);
  };
  [&]<int... Index>(std::integer_sequence<int, Index...>) {
    (write(Index), ...);
  }(std::make_integer_sequence<int, kMost>{});
  for (int index = kMost; index < slot_words(words - kEnvelope); ++index) write(index);
}

/// Short messages get code of their own, without loops.
auto choose_writer(std::uint32_t size) {
  constexpr std::array kWriters{write_slot<0>, write_slot<3>, write_slot<4>, write_slot<5>, write_slot<6>,
                                write_slot<7>, write_slot<8>, write_slot<9>, write_slot<10>};
  return kWriters[size % sizeof(Word) == 0 && size / sizeof(Word) < kWriters.size() ? size / sizeof(Word) : 0];
}

}  // namespace

bool is_written(const Queues& queues, const Word* window, Word queue, Word position) {
  const Word* slot = window + index_of(queues.slot(queue, position));
  for (Word i = 0; i < queues.words; ++i) {
    if ((load(slot[queues.distance(i)]) ^ queues.lap(position)) > kDataBits) return false;
  }
  return true;
}

Inlets::Inlets(const Queues& shape, Word* window, Word lane_count, std::uint32_t size)
    : queues(shape),
      lanes(lane_count),
      message_size(size),
      window_(window),
      ends_(shape.count, {shape.start(), shape.start() + shape.capacity}) {}

bool Inlets::reserve(Word queue, Word& position) {
  Producers& end = ends_[queue];
  for (position = load(end.tail);;) {
    if (!is_before(position, load(end.limit))) {
      const Word limit = load(window_[index_of(queues.head(queue))]) + queues.capacity;
      if (!is_before(position, limit)) return false;
      store(end.limit, limit);
    }
    if (replace(end.tail, position, position + 1)) return true;
  }
}

// A device polls the line of a queue's next slot, and each write to that line waits for it to come back. So all
// positions are taken first, and each queue's letters are then written together, from the last to the first.
std::size_t Inlets::push(std::span<const Word> addressees, const std::byte* messages, std::size_t step) {
  constexpr std::uint16_t kNone = UINT16_MAX;
  std::array<Word, kBatch> positions;
  std::array<std::uint16_t, kBatch> earlier;  // For each letter, the one before it in its queue.
  std::array<std::uint16_t, kMostInlets> latest;
  const auto queue_of = [&](std::size_t i) {
    return queues.count == lanes ? addressees[i] : addressees[i] % kMostInlets;
  };
  const auto is_timed = [&](std::size_t i) { return (positions[i] - queues.start()) % kTimedOneIn == 0; };
  const auto write = [&, writer = choose_writer(message_size)](std::size_t i, Word queue, Word now) {
    writer(window_ + index_of(queues.slot(queue, positions[i])), queues.pitch, queues.lap(positions[i]),
           {is_timed(i) ? now : 0, addressees[i], messages + i * step, message_size});
  };
  if (addressees.size() == 1) {
    if (!reserve(queue_of(0), positions[0])) return 0;
    write(0, queue_of(0), is_timed(0) ? host_ticks() : 0);
    return 1;
  }

  std::fill_n(latest.begin(), queues.count, kNone);
  std::size_t count = 0;
  for (; count < addressees.size() && reserve(queue_of(count), positions[count]); ++count) {
    earlier[count] = std::exchange(latest[queue_of(count)], static_cast<std::uint16_t>(count));
  }
  const Word now = host_ticks();
  for (Word queue = 0; queue < queues.count; ++queue) {
    for (std::size_t i = queue + 1 < queues.count ? latest[queue + 1] : kNone; i != kNone; i = earlier[i]) {
      const Word* slot = window_ + index_of(queues.slot(queue + 1, positions[i]));
      for (Word word = 0; word < queues.words; word += 4) __builtin_prefetch(slot + queues.distance(word), 1);
    }
    for (std::size_t i = latest[queue]; i != kNone; i = earlier[i]) write(i, queue, now);
  }
  return count;
}

Word Inlets::next_lane(std::size_t messages) {
  return lanes == 1 ? 0 : static_cast<Word>(turn_.fetch_add(messages, std::memory_order_relaxed) % lanes);
}

Word Inlets::tail(Word queue) const { return load(ends_[queue].tail); }

std::optional<Word> Inlets::addressee(Word queue, Word position) const {
  if (!is_written(queues, window_, queue, position)) return std::nullopt;
  return (load(window_[index_of(queues.slot(queue, position)) + 1 + kAddressee]) & kDataBits) % lanes;
}

std::uint64_t Inlets::depth() const {
  std::uint64_t sum = 0;
  for (Word queue = 0; queue < queues.count; ++queue) {
    const Word head = load(window_[index_of(queues.head(queue))]);
    sum += std::min(tail(queue) - head, queues.capacity);
  }
  return sum;
}

Outlet::Outlet(const Queues& shape, Word* window, std::uint32_t message_size, Word kept)
    : queues(shape), keeps(kept), window_(window), message_size_(message_size) {}

Word Outlet::head() const { return load(window_[index_of(queues.heads)]); }

bool Outlet::read(Word position, std::byte* message) const {
  const Word* slot = window_ + index_of(queues.slot(0, position));
  const Word lap = queues.lap(position);
  std::array<Word, kLongestSlot> words;
  for (Word w = 0; w < queues.words; ++w) {
    words[w] = load(slot[w]);
    if ((words[w] ^ lap) > kDataBits) return false;
  }
  std::array<Word, kLongestLetter> letter;
  for (int w = 0; w < words_for(message_size_); ++w) letter[w] = letter_word(words.data(), kEnvelope + w);
  std::memcpy(message, letter.data(), message_size_);
  return true;
}

// What is read counts only if the head has stayed, since another thread may have let the device write over it.
std::size_t Outlet::pop(std::byte* messages, std::size_t most, bool& was_full) {
  most = std::min<std::size_t>(most, queues.capacity);
  for (Word first = head();;) {
    Word count = 0;
    while (count < most && read(first + count, messages + std::size_t{count} * message_size_)) ++count;
    if (count != 0) {
      if (!replace(window_[index_of(queues.heads)], first, first + count)) continue;
      was_full = count == queues.capacity || is_written(queues, window_, 0, first + queues.capacity - 1);
      return count;
    } else if (const Word latest = head(); std::exchange(first, latest) == latest) {
      return 0;
    }
  }
}

bool Outlet::trim() {
  if (keeps == 0) return false;
  for (Word first = head();;) {
    Word count = 0;
    while (count + keeps < queues.capacity && is_written(queues, window_, 0, first + count + keeps) &&
           is_written(queues, window_, 0, first + count)) {
      ++count;
    }
    if (count == 0) return false;
    if (!replace(window_[index_of(queues.heads)], first, first + count)) continue;
    dropped += count;
    return true;
  }
}

}  // namespace dc::detail::ring
