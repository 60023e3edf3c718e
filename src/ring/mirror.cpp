#include "ring/mirror.hpp"

#include <algorithm>

#include "runtime/queues/queue_state.hpp"

namespace dc::detail::ring {

Mirror::Mirror(Machine& machine, QueueState& queue)
    : machine_(machine), queue_(queue), staged_(machine.layout.window_words), summary_(machine.layout.summary_words) {
  machine.layout.start_window(staged_.data());
  for (const Inlets& inlets : machine.inlets) sent_.emplace_back(inlets.queues.count, inlets.queues.start());
  for (const Outlet& outlet : machine.outlets) received_.push_back(outlet.queues.start());
}

void Mirror::upload(Stretch stretch) {
  if (stretch.begin >= stretch.end) return;
  queue_.submit_direct_upload(reinterpret_cast<const std::byte*>(&staged_[stretch.begin]),
                              machine_.device_window(stretch.begin, stretch.end - stretch.begin));
}

void Mirror::download(Stretch stretch) {
  if (stretch.begin >= stretch.end) return;
  queue_.submit_direct_download(machine_.device_window(stretch.begin, stretch.end - stretch.begin),
                                reinterpret_cast<std::byte*>(&staged_[stretch.begin]));
}

void Mirror::send_letters(const Inlets& inlets, std::vector<Word>& sent) {
  const Queues& queues = inlets.queues;
  Stretch changed{kInWindow, 0};
  for (Word queue = 0; queue < queues.count; ++queue) {
    for (Word& next = sent[queue]; is_written(queues, machine_.window, queue, next); ++next) {
      const Word slot = index_of(queues.slot(queue, next));
      for (Word i = 0; i < queues.words; ++i)
        staged_[slot + queues.distance(i)] = load(machine_.window[slot + queues.distance(i)]);
      changed = {std::min(changed.begin, slot), std::max(changed.end, slot + queues.distance(queues.words - 1) + 1)};
    }
  }
  upload(changed);
}

void Mirror::to_device() {
  for (std::size_t i = 0; i < sent_.size(); ++i) send_letters(machine_.inlets[i], sent_[i]);
  bool has_room = false;
  for (const Outlet& outlet : machine_.outlets) {
    const Word head = outlet.head();
    has_room = std::exchange(staged_[index_of(outlet.queues.heads)], head) != head || has_room;
  }
  if (has_room) upload(machine_.layout.outlet_heads);
}

void Mirror::fetch_letters(const Outlet& outlet, Word first) {
  const Queues& queues = outlet.queues;
  const Word size = 1U << queues.shift;
  const Word count = std::min(summary_[queues.tails + kTail] - first, queues.capacity);
  const Word before_end = std::min(count, size - first % size);
  const Word slot = index_of(queues.slot(0, first));
  download({slot, slot + before_end * queues.words});
  download({index_of(queues.slots), index_of(queues.slots) + (count - before_end) * queues.words});
}

void Mirror::hand_over_letters(const Outlet& outlet, Word& next) {
  const Queues& queues = outlet.queues;
  for (; is_written(queues, staged_.data(), 0, next); ++next) {
    const Word slot = index_of(queues.slot(0, next));
    for (Word i = slot; i < slot + queues.words; ++i) store(machine_.window[i], staged_[i]);
  }
}

Word Mirror::to_host() {
  queue_.submit_direct_download(machine_.arena(0, summary_.size()), std::as_writable_bytes(std::span{summary_}).data());
  download(machine_.layout.inlet_heads);
  queue_.settle(queue_.submitted());
  for (std::size_t i = 0; i < received_.size(); ++i) fetch_letters(machine_.outlets[i], received_[i]);
  queue_.settle(queue_.submitted());
  const Stretch heads = machine_.layout.inlet_heads;
  for (Word i = heads.begin; i < heads.end; i += kLine) store(machine_.window[i], staged_[i]);
  for (std::size_t i = 0; i < received_.size(); ++i) hand_over_letters(machine_.outlets[i], received_[i]);
  return summary_[machine_.layout.pulse];
}

}  // namespace dc::detail::ring
