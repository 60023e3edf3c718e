#include "runtime/memory/residents.hpp"

#include <algorithm>
#include <utility>
#include <vector>

#include "runtime/memory/storage.hpp"

namespace dc::detail {

Residents::Place Residents::add(Storage& storage) {
  const std::lock_guard lock{mutex_};
  arrivals_.store(arrivals_.load(std::memory_order_relaxed) + 1, std::memory_order_relaxed);
  const auto place = entries_.emplace(entries_.end(), storage);
  touch(place);
  return place;
}

void Residents::remove(Place place) {
  const std::lock_guard lock{mutex_};
  entries_.erase(place);
}

bool Residents::visit(const std::function<bool(Storage&)>& visit) {
  const std::lock_guard alone{visiting_};
  std::unique_lock lock{mutex_};
  // Launches go on stamping the entries, so it is a copy of the stamps that is sorted.
  std::vector<std::pair<std::uint64_t, Place>> order;
  for (auto place = entries_.begin(); place != entries_.end(); ++place) order.emplace_back(place->last_used, place);
  std::ranges::stable_sort(order, {}, [](const auto& each) { return each.first; });
  for (const auto& [stamp, place] : order) entries_.splice(entries_.end(), entries_, place);

  bool reached_all = true;
  for (std::size_t left = order.size(); left > 0 && !entries_.empty(); --left) {
    Storage& storage = entries_.front().storage;
    entries_.splice(entries_.end(), entries_, entries_.begin());
    // A buffer's destructor takes its lock, so holding that keeps it alive.
    const std::unique_lock held{storage, std::try_to_lock};
    reached_all = reached_all && held;
    if (!held) continue;
    lock.unlock();
    if (!visit(storage)) break;
    lock.lock();
  }
  return reached_all;
}

}  // namespace dc::detail
