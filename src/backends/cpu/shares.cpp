#include "cpu/shares.hpp"

#include <algorithm>

namespace dc::cpu {

void Shares::open(std::int64_t chunks, std::int64_t small_batch) {
  used_ = chunks > small_batch ? runs_.size() : 1;
  const auto runs = static_cast<std::int64_t>(used_);
  for (std::int64_t run = 0, first = 0; run < runs; first = runs_[run++].end) {
    runs_[run].next.store(first, std::memory_order_relaxed);
    runs_[run].end = runs == 1 ? chunks : chunks * (run + 1) / runs;
  }
  state_.store(kOpen, std::memory_order_release);
}

bool Shares::enter() {
  std::uint32_t state = state_.load(std::memory_order_relaxed);
  while ((state & kOpen) != 0) {
    if (state_.compare_exchange_weak(state, state + 1, std::memory_order_acquire, std::memory_order_relaxed))
      return true;
  }
  return false;
}

Shares::Batch Shares::take(Visit& visit, std::int64_t most) {
  for (; visit.emptied < used_; ++visit.emptied) {
    Run& run = runs_[used_ == 1 ? 0 : (visit.thread + visit.emptied) % used_];
    const std::int64_t left = run.end - run.next.load(std::memory_order_relaxed);
    if (left <= 0) continue;
    // Batches shrink towards the end, so that threads finish together.
    const std::int64_t wanted = used_ == 1 ? most : std::min(most, (left + 1) / 2);
    const std::int64_t first = run.next.fetch_add(wanted, std::memory_order_relaxed);
    if (first >= run.end) continue;
    if (used_ == 1 && first + wanted >= run.end) close();
    return {first, std::min(wanted, run.end - first)};
  }
  if (is_open()) close();
  return {};
}

}  // namespace dc::cpu
