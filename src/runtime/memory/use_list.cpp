#include "runtime/memory/use_list.hpp"

#include <algorithm>

#include "runtime/queues/queue_state.hpp"

namespace dc::detail {
namespace {

bool is_over(const Use& use) { return use.queue->is_done(use.sequence) && !use.queue->may_owe_report(); }

}  // namespace

void settle(std::span<const Use> uses) {
  for (const Use& use : uses) use.queue->settle(use.sequence);
}

void UseList::order(QueueState& queue, Range range, bool write) const {
  for (const Use& use : uses_) {
    if (use.queue.get() != &queue && use.conflicts(range, write)) queue.follow(*use.queue, use.sequence);
  }
}

std::vector<Use> UseList::unfinished(Range range, bool write) const {
  std::vector<Use> found;
  for (const Use& use : uses_) {
    if (use.conflicts(range, write) && !use.queue->is_done(use.sequence)) found.push_back(use);
  }
  return found;
}

void UseList::add(QueueState& queue, std::uint64_t sequence, Range range, bool write) {
  // Whoever waits for this write waits for the uses that it follows, and hears of their traps.
  if (write) std::erase_if(uses_, [&](const Use& use) { return use.queue.get() != &queue && range.covers(use.range); });
  const auto is_replaced = [&](const Use& use) {
    return use.queue.get() == &queue && ((range.covers(use.range) && (write || !use.write)) || is_over(use));
  };
  // Taking over an entry of the same queue spares a repeated launch all allocation and reference counting.
  const auto slot = std::ranges::find_if(uses_, is_replaced);
  if (slot != uses_.end()) {
    slot->sequence = sequence;
    slot->range = range;
    slot->write = write;
    return;
  }
  std::erase_if(uses_, is_over);
  uses_.push_back({queue.handle(), sequence, range, write});
  if (uses_.size() <= longest_) return;
  shorten();
  longest_ = std::max(kLongList, 2 * uses_.size());
}

void UseList::drop_settled() {
  std::erase_if(
      uses_, [](const Use& use) { return use.queue->is_done(use.sequence) && !use.queue->owes_report(use.sequence); });
}

void UseList::shorten() {
  for (const Use& use : uses_) use.queue->try_poll(use.sequence);
  drop_settled();
  // Reads that are done are kept only for their traps, of which the first few stand for all.
  std::size_t done_reads = 0;
  std::erase_if(uses_, [&](const Use& use) {
    return !use.write && use.queue->is_done(use.sequence) && use.queue->owes_report(use.sequence) &&
           ++done_reads > kLongList;
  });
  if (uses_.size() <= kLongList / 2) return;

  // What is left becomes one read and one write for each queue.
  auto kept = uses_.begin();
  for (Use& use : uses_) {
    const auto same = std::find_if(
        uses_.begin(), kept, [&](const Use& other) { return other.queue == use.queue && other.write == use.write; });
    if (same == kept) {
      std::swap(*kept++, use);
    } else {
      same->sequence = std::max(same->sequence, use.sequence);
      same->range = {std::min(same->range.begin, use.range.begin), std::max(same->range.end, use.range.end)};
    }
  }
  uses_.erase(kept, uses_.end());
}

}  // namespace dc::detail
